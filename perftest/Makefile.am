# The program. All but main() is a library, which the unit tests and the manual's generator share.

AM_CPPFLAGS += -DPERFTEST_MODULE_DIR='"$(pkglibdir)"' \
    $(UCX_CPPFLAGS) $(HWLOC_CFLAGS) $(JANSSON_CFLAGS) $(PMIX_CFLAGS)
AM_CFLAGS += -pthread

noinst_LIBRARIES += perftest/libperftest.a
perftest_libraries = perftest/libperftest.a \
    $(UCX_LIBS) $(HWLOC_LIBS) $(NUMA_LIBS) $(JANSSON_LIBS) -ldl -lm

bin_PROGRAMS += perftest/perftest
perftest_perftest_SOURCES = perftest/main.c
perftest_perftest_LDADD = $(perftest_libraries)

# The module folder is compiled in, and changes with the prefix.
perftest/memory/loader.$(OBJEXT): Makefile

noinst_PROGRAMS += perftest/manual
perftest_manual_SOURCES = perftest/manual.c
perftest_manual_LDADD = $(perftest_libraries)

completiondir = $(datadir)/bash-completion/completions
completion_DATA = perftest/completion/perftest
man_MANS += perftest/gpu-perftest.1
CLEANFILES += $(completion_DATA) perftest/gpu-perftest.1

perftest/gpu-perftest.1: perftest/manual$(EXEEXT)
	$(AM_V_GEN)perftest/manual man >$@.tmp && mv $@.tmp $@

perftest/completion/perftest: perftest/manual$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) perftest/completion && perftest/manual bash >$@.tmp && mv $@.tmp $@

perftest_libperftest_a_SOURCES = modules/host/host.c \
    perftest/base/alloc.c perftest/base/alloc.h \
    perftest/base/clock.c perftest/base/clock.h \
    perftest/base/compiler.h \
    perftest/base/error.c perftest/base/error.h \
    perftest/base/fields.c perftest/base/fields.h \
    perftest/base/log.c perftest/base/log.h \
    perftest/base/machine.c perftest/base/machine.h \
    perftest/base/order.c perftest/base/order.h \
    perftest/base/process.c perftest/base/process.h \
    perftest/base/text.c perftest/base/text.h \
    perftest/base/textfile.c perftest/base/textfile.h \
    perftest/base/units.c perftest/base/units.h \
    perftest/cli/ab.c \
    perftest/cli/accept.c \
    perftest/cli/acceptance.c perftest/cli/acceptance.h \
    perftest/cli/arguments.c perftest/cli/arguments.h \
    perftest/cli/batch.c perftest/cli/batch.h \
    perftest/cli/benchmark.c \
    perftest/cli/client.c perftest/cli/client.h \
    perftest/cli/command.h \
    perftest/cli/commands.c \
    perftest/cli/compare.c \
    perftest/cli/gate.c perftest/cli/gate.h \
    perftest/cli/help.c perftest/cli/help.h \
    perftest/cli/list.c \
    perftest/cli/listener.c \
    perftest/cli/plan.c perftest/cli/plan.h \
    perftest/cli/report.c \
    perftest/cli/server.c perftest/cli/server.h \
    perftest/control/channel.c perftest/control/channel.h \
    perftest/control/door.c perftest/control/door.h \
    perftest/control/launch.c perftest/control/launch.h \
    perftest/control/peer.c perftest/control/peer.h \
    perftest/control/pmix_client.c perftest/control/pmix_client.h \
    perftest/control/tcp.c perftest/control/tcp.h \
    perftest/engine/crew.c perftest/engine/crew.h \
    perftest/engine/domains.c perftest/engine/domains.h \
    perftest/engine/engine.c perftest/engine/engine.h \
    perftest/engine/flow.c perftest/engine/flow.h \
    perftest/engine/inventory.c perftest/engine/inventory.h \
    perftest/engine/pass.c perftest/engine/pass.h \
    perftest/engine/patterns.h \
    perftest/engine/regions.c perftest/engine/regions.h \
    perftest/engine/stamps.c perftest/engine/stamps.h \
    perftest/engine/verify.c perftest/engine/verify.h \
    perftest/engine/ucp/context.c \
    perftest/engine/ucp/families.c \
    perftest/engine/ucp/messages.c \
    perftest/engine/ucp/one_sided.c \
    perftest/engine/ucp/path.c \
    perftest/engine/ucp/printout.c perftest/engine/ucp/printout.h \
    perftest/engine/ucp/protocol.c perftest/engine/ucp/protocol.h \
    perftest/engine/ucp/requests.c perftest/engine/ucp/requests.h \
    perftest/engine/ucp/streams.c \
    perftest/engine/ucp/tags.c \
    perftest/engine/uct/capabilities.c \
    perftest/engine/uct/interface.c \
    perftest/engine/uct/messages.c \
    perftest/engine/uct/one_sided.c \
    perftest/engine/uct/posting.c perftest/engine/uct/posting.h \
    perftest/engine/uct/transport.c perftest/engine/uct/transport.h \
    perftest/judge/blame.c perftest/judge/blame.h \
    perftest/judge/comparison.c perftest/judge/comparison.h \
    perftest/judge/court.h \
    perftest/judge/evidence.c perftest/judge/evidence.h \
    perftest/judge/limits.c perftest/judge/limits.h \
    perftest/judge/links.c perftest/judge/links.h \
    perftest/judge/matching.c perftest/judge/matching.h \
    perftest/judge/peers.c perftest/judge/peers.h \
    perftest/judge/ranks.c perftest/judge/ranks.h \
    perftest/judge/sequence.c perftest/judge/sequence.h \
    perftest/judge/setup.c perftest/judge/setup.h \
    perftest/judge/shift.c perftest/judge/shift.h \
    perftest/judge/triage.c perftest/judge/triage.h \
    perftest/memory/loader.c perftest/memory/loader.h \
    perftest/memory/memory.c perftest/memory/memory.h \
    perftest/memory/payload.c perftest/memory/payload.h \
    perftest/model/case_values.c perftest/model/case_values.h \
    perftest/model/cluster.c perftest/model/cluster.h \
    perftest/model/histogram.c perftest/model/histogram.h \
    perftest/model/identity.c perftest/model/identity.h \
    perftest/model/meter.h \
    perftest/model/option.c perftest/model/option.h \
    perftest/model/result.c perftest/model/result.h \
    perftest/model/schedule.c perftest/model/schedule.h \
    perftest/model/settings.c perftest/model/settings.h \
    perftest/model/settings_table.c \
    perftest/model/spec.c perftest/model/spec.h \
    perftest/model/test.c perftest/model/test.h \
    perftest/model/values.c perftest/model/values.h \
    perftest/place/binding.c perftest/place/binding.h \
    perftest/place/bitmap.c perftest/place/bitmap.h \
    perftest/place/choice.c \
    perftest/place/topology.c perftest/place/topology.h \
    perftest/report/cluster_records.c perftest/report/cluster_records.h \
    perftest/report/junit.c perftest/report/junit.h \
    perftest/report/markup.c perftest/report/markup.h \
    perftest/report/matrix.c \
    perftest/report/output.c perftest/report/output.h \
    perftest/report/reader.c perftest/report/reader.h \
    perftest/report/record.c perftest/report/record.h \
    perftest/report/record_file.c \
    perftest/report/repeats.c perftest/report/repeats.h \
    perftest/report/rulings.c perftest/report/rulings.h \
    perftest/report/table.c perftest/report/table.h \
    perftest/report/verdict.c perftest/report/verdict.h \
    perftest/report/wording.c perftest/report/wording.h \
    perftest/report/plot/acceptances.c perftest/report/plot/acceptances.h \
    perftest/report/plot/distribution.c \
    perftest/report/plot/draw.c perftest/report/plot/draw.h \
    perftest/report/plot/footer.c perftest/report/plot/footer.h \
    perftest/report/plot/gnuplot.c perftest/report/plot/gnuplot.h \
    perftest/report/plot/grid.c perftest/report/plot/grid.h \
    perftest/report/plot/heatmap.c \
    perftest/report/plot/labels.c perftest/report/plot/labels.h \
    perftest/report/plot/overlay.c perftest/report/plot/overlay.h \
    perftest/report/plot/page.c perftest/report/plot/page.h \
    perftest/report/plot/panel.c perftest/report/plot/panel.h \
    perftest/report/plot/script.c perftest/report/plot/script.h \
    perftest/report/plot/series.c perftest/report/plot/series.h \
    perftest/report/plot/sizes.c perftest/report/plot/sizes.h \
    perftest/report/plot/survey.c perftest/report/plot/survey.h \
    perftest/report/plot/sweep.c \
    perftest/report/plot/tables.c perftest/report/plot/tables.h \
    perftest/run/case.c perftest/run/case.h \
    perftest/run/census.c perftest/run/census.h \
    perftest/run/findings.c perftest/run/findings.h \
    perftest/run/pace.c perftest/run/pace.h \
    perftest/run/phases.c perftest/run/phases.h \
    perftest/run/rank.c perftest/run/rank.h \
    perftest/run/roster.c perftest/run/roster.h \
    perftest/run/rounds.c perftest/run/rounds.h \
    perftest/run/seating.c perftest/run/seating.h \
    perftest/run/session.c perftest/run/session.h \
    perftest/run/shell.c perftest/run/shell.h \
    perftest/run/side.c perftest/run/side.h \
    perftest/run/siting.c perftest/run/siting.h \
    perftest/run/watch.c perftest/run/watch.h \
    perftest/run/worker.c perftest/run/worker.h
