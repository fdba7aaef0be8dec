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

perftest_libperftest_a_SOURCES = modules/host/host.c
perftest_libperftest_a_SOURCES += perftest/base/alloc.c perftest/base/alloc.h
perftest_libperftest_a_SOURCES += perftest/base/clock.c perftest/base/clock.h
perftest_libperftest_a_SOURCES += perftest/base/compiler.h
perftest_libperftest_a_SOURCES += perftest/base/error.c perftest/base/error.h
perftest_libperftest_a_SOURCES += perftest/base/fields.c perftest/base/fields.h
perftest_libperftest_a_SOURCES += perftest/base/log.c perftest/base/log.h
perftest_libperftest_a_SOURCES += perftest/base/machine.c perftest/base/machine.h
perftest_libperftest_a_SOURCES += perftest/base/order.c perftest/base/order.h
perftest_libperftest_a_SOURCES += perftest/base/process.c perftest/base/process.h
perftest_libperftest_a_SOURCES += perftest/base/text.c perftest/base/text.h
perftest_libperftest_a_SOURCES += perftest/base/textfile.c perftest/base/textfile.h
perftest_libperftest_a_SOURCES += perftest/base/units.c perftest/base/units.h
perftest_libperftest_a_SOURCES += perftest/cli/ab.c
perftest_libperftest_a_SOURCES += perftest/cli/arguments.c perftest/cli/arguments.h
perftest_libperftest_a_SOURCES += perftest/cli/batch.c perftest/cli/batch.h
perftest_libperftest_a_SOURCES += perftest/cli/benchmark.c
perftest_libperftest_a_SOURCES += perftest/cli/client.c perftest/cli/client.h
perftest_libperftest_a_SOURCES += perftest/cli/command.h
perftest_libperftest_a_SOURCES += perftest/cli/commands.c
perftest_libperftest_a_SOURCES += perftest/cli/compare.c
perftest_libperftest_a_SOURCES += perftest/cli/gate.c perftest/cli/gate.h
perftest_libperftest_a_SOURCES += perftest/cli/help.c perftest/cli/help.h
perftest_libperftest_a_SOURCES += perftest/cli/list.c
perftest_libperftest_a_SOURCES += perftest/cli/listener.c
perftest_libperftest_a_SOURCES += perftest/cli/plan.c perftest/cli/plan.h
perftest_libperftest_a_SOURCES += perftest/cli/report.c
perftest_libperftest_a_SOURCES += perftest/cli/server.c perftest/cli/server.h
perftest_libperftest_a_SOURCES += perftest/control/channel.c perftest/control/channel.h
perftest_libperftest_a_SOURCES += perftest/control/door.c perftest/control/door.h
perftest_libperftest_a_SOURCES += perftest/control/peer.c perftest/control/peer.h
perftest_libperftest_a_SOURCES += perftest/control/tcp.c perftest/control/tcp.h
perftest_libperftest_a_SOURCES += perftest/engine/crew.c perftest/engine/crew.h
perftest_libperftest_a_SOURCES += perftest/engine/domains.c perftest/engine/domains.h
perftest_libperftest_a_SOURCES += perftest/engine/engine.c perftest/engine/engine.h
perftest_libperftest_a_SOURCES += perftest/engine/flow.c perftest/engine/flow.h
perftest_libperftest_a_SOURCES += perftest/engine/inventory.c perftest/engine/inventory.h
perftest_libperftest_a_SOURCES += perftest/engine/pass.c perftest/engine/pass.h
perftest_libperftest_a_SOURCES += perftest/engine/patterns.h
perftest_libperftest_a_SOURCES += perftest/engine/regions.c perftest/engine/regions.h
perftest_libperftest_a_SOURCES += perftest/engine/stamps.c perftest/engine/stamps.h
perftest_libperftest_a_SOURCES += perftest/engine/ucp/context.c
perftest_libperftest_a_SOURCES += perftest/engine/ucp/operations.c
perftest_libperftest_a_SOURCES += perftest/engine/ucp/path.c
perftest_libperftest_a_SOURCES += perftest/engine/ucp/printout.c perftest/engine/ucp/printout.h
perftest_libperftest_a_SOURCES += perftest/engine/ucp/protocol.c perftest/engine/ucp/protocol.h
perftest_libperftest_a_SOURCES += perftest/engine/uct/capabilities.c
perftest_libperftest_a_SOURCES += perftest/engine/uct/interface.c
perftest_libperftest_a_SOURCES += perftest/engine/uct/operations.c
perftest_libperftest_a_SOURCES += perftest/engine/uct/transport.c perftest/engine/uct/transport.h
perftest_libperftest_a_SOURCES += perftest/engine/verify.c perftest/engine/verify.h
perftest_libperftest_a_SOURCES += perftest/judge/comparison.c perftest/judge/comparison.h
perftest_libperftest_a_SOURCES += perftest/judge/evidence.c perftest/judge/evidence.h
perftest_libperftest_a_SOURCES += perftest/judge/limits.c perftest/judge/limits.h
perftest_libperftest_a_SOURCES += perftest/judge/matching.c perftest/judge/matching.h
perftest_libperftest_a_SOURCES += perftest/judge/ranks.c perftest/judge/ranks.h
perftest_libperftest_a_SOURCES += perftest/judge/sequence.c perftest/judge/sequence.h
perftest_libperftest_a_SOURCES += perftest/judge/setup.c perftest/judge/setup.h
perftest_libperftest_a_SOURCES += perftest/judge/shift.c perftest/judge/shift.h
perftest_libperftest_a_SOURCES += perftest/judge/triage.c perftest/judge/triage.h
perftest_libperftest_a_SOURCES += perftest/memory/loader.c perftest/memory/loader.h
perftest_libperftest_a_SOURCES += perftest/memory/memory.c perftest/memory/memory.h
perftest_libperftest_a_SOURCES += perftest/memory/payload.c perftest/memory/payload.h
perftest_libperftest_a_SOURCES += perftest/model/case_values.c perftest/model/case_values.h
perftest_libperftest_a_SOURCES += perftest/model/histogram.c perftest/model/histogram.h
perftest_libperftest_a_SOURCES += perftest/model/identity.c perftest/model/identity.h
perftest_libperftest_a_SOURCES += perftest/model/meter.h
perftest_libperftest_a_SOURCES += perftest/model/option.c perftest/model/option.h
perftest_libperftest_a_SOURCES += perftest/model/result.c perftest/model/result.h
perftest_libperftest_a_SOURCES += perftest/model/settings.c perftest/model/settings.h
perftest_libperftest_a_SOURCES += perftest/model/settings_table.c
perftest_libperftest_a_SOURCES += perftest/model/spec.c perftest/model/spec.h
perftest_libperftest_a_SOURCES += perftest/model/test.c perftest/model/test.h
perftest_libperftest_a_SOURCES += perftest/model/values.c perftest/model/values.h
perftest_libperftest_a_SOURCES += perftest/place/binding.c perftest/place/binding.h
perftest_libperftest_a_SOURCES += perftest/place/bitmap.c perftest/place/bitmap.h
perftest_libperftest_a_SOURCES += perftest/place/choice.c
perftest_libperftest_a_SOURCES += perftest/place/topology.c perftest/place/topology.h
perftest_libperftest_a_SOURCES += perftest/report/junit.c perftest/report/junit.h
perftest_libperftest_a_SOURCES += perftest/report/markup.c perftest/report/markup.h
perftest_libperftest_a_SOURCES += perftest/report/output.c perftest/report/output.h
perftest_libperftest_a_SOURCES += perftest/report/plot/acceptances.c perftest/report/plot/acceptances.h
perftest_libperftest_a_SOURCES += perftest/report/plot/distribution.c
perftest_libperftest_a_SOURCES += perftest/report/plot/draw.c perftest/report/plot/draw.h
perftest_libperftest_a_SOURCES += perftest/report/plot/footer.c perftest/report/plot/footer.h
perftest_libperftest_a_SOURCES += perftest/report/plot/gnuplot.c perftest/report/plot/gnuplot.h
perftest_libperftest_a_SOURCES += perftest/report/plot/grid.c perftest/report/plot/grid.h
perftest_libperftest_a_SOURCES += perftest/report/plot/heatmap.c
perftest_libperftest_a_SOURCES += perftest/report/plot/labels.c perftest/report/plot/labels.h
perftest_libperftest_a_SOURCES += perftest/report/plot/overlay.c perftest/report/plot/overlay.h
perftest_libperftest_a_SOURCES += perftest/report/plot/page.c perftest/report/plot/page.h
perftest_libperftest_a_SOURCES += perftest/report/plot/panel.c perftest/report/plot/panel.h
perftest_libperftest_a_SOURCES += perftest/report/plot/script.c perftest/report/plot/script.h
perftest_libperftest_a_SOURCES += perftest/report/plot/series.c perftest/report/plot/series.h
perftest_libperftest_a_SOURCES += perftest/report/plot/sizes.c perftest/report/plot/sizes.h
perftest_libperftest_a_SOURCES += perftest/report/plot/survey.c perftest/report/plot/survey.h
perftest_libperftest_a_SOURCES += perftest/report/plot/sweep.c
perftest_libperftest_a_SOURCES += perftest/report/plot/tables.c perftest/report/plot/tables.h
perftest_libperftest_a_SOURCES += perftest/report/reader.c perftest/report/reader.h
perftest_libperftest_a_SOURCES += perftest/report/record.c perftest/report/record.h
perftest_libperftest_a_SOURCES += perftest/report/record_file.c
perftest_libperftest_a_SOURCES += perftest/report/repeats.c perftest/report/repeats.h
perftest_libperftest_a_SOURCES += perftest/report/rulings.c perftest/report/rulings.h
perftest_libperftest_a_SOURCES += perftest/report/table.c perftest/report/table.h
perftest_libperftest_a_SOURCES += perftest/report/wording.c perftest/report/wording.h
perftest_libperftest_a_SOURCES += perftest/run/case.c perftest/run/case.h
perftest_libperftest_a_SOURCES += perftest/run/census.c perftest/run/census.h
perftest_libperftest_a_SOURCES += perftest/run/findings.c perftest/run/findings.h
perftest_libperftest_a_SOURCES += perftest/run/pace.c perftest/run/pace.h
perftest_libperftest_a_SOURCES += perftest/run/phases.c perftest/run/phases.h
perftest_libperftest_a_SOURCES += perftest/run/session.c perftest/run/session.h
perftest_libperftest_a_SOURCES += perftest/run/shell.c perftest/run/shell.h
perftest_libperftest_a_SOURCES += perftest/run/side.c perftest/run/side.h
perftest_libperftest_a_SOURCES += perftest/run/siting.c perftest/run/siting.h
perftest_libperftest_a_SOURCES += perftest/run/watch.c perftest/run/watch.h
perftest_libperftest_a_SOURCES += perftest/run/worker.c perftest/run/worker.h
perftest_libperftest_a_SOURCES += perftest/cli/accept.c
perftest_libperftest_a_SOURCES += perftest/cli/acceptance.c perftest/cli/acceptance.h
perftest_libperftest_a_SOURCES += perftest/control/launch.c perftest/control/launch.h
perftest_libperftest_a_SOURCES += perftest/control/pmix_client.c perftest/control/pmix_client.h
perftest_libperftest_a_SOURCES += perftest/judge/blame.c perftest/judge/blame.h
perftest_libperftest_a_SOURCES += perftest/judge/links.c perftest/judge/links.h
perftest_libperftest_a_SOURCES += perftest/model/cluster.c perftest/model/cluster.h
perftest_libperftest_a_SOURCES += perftest/model/schedule.c perftest/model/schedule.h
perftest_libperftest_a_SOURCES += perftest/report/cluster_records.c perftest/report/cluster_records.h
perftest_libperftest_a_SOURCES += perftest/report/matrix.c
perftest_libperftest_a_SOURCES += perftest/report/verdict.c perftest/report/verdict.h
perftest_libperftest_a_SOURCES += perftest/run/rank.c perftest/run/rank.h
perftest_libperftest_a_SOURCES += perftest/run/roster.c perftest/run/roster.h
perftest_libperftest_a_SOURCES += perftest/run/rounds.c perftest/run/rounds.h
