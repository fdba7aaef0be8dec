/* Judges by its peers each link that has no limit or baseline. links.h says who the peers are. */
#ifndef PERFTEST_JUDGE_PEERS_H
#define PERFTEST_JUDGE_PEERS_H

#include "judge/court.h"

void peers_judge(struct court *court);

#endif
