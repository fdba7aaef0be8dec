/* What the kernel says about this machine. */
#ifndef PERFTEST_BASE_MACHINE_H
#define PERFTEST_BASE_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MACHINE_NAME_MAX 256

void machine_host_name(char name[MACHINE_NAME_MAX]);
/* Equal for two processes that share CPUs and memory, even in different containers. */
void machine_identity(char identity[MACHINE_NAME_MAX]);
void machine_cpu_model(char model[MACHINE_NAME_MAX]);

/* In bytes, and within the limits of this process's control group. */
uint64_t machine_total_memory(void);
uint64_t machine_available_memory(void);

/* -1 if the kernel does not know. */
int machine_pci_numa_node(const char *pci);

/* Fills `text` with random hexadecimal digits. */
void machine_random_text(char *text, size_t size);

#endif
