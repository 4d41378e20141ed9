libkperf = both_libraries(
  'kperf', 'lib/client.c', 'lib/transport.c',
  dependencies: [proto],
  gnu_symbol_visibility: 'hidden',
  version: '0.1.0',
  install: true,
)
import('pkgconfig').generate(libkperf, name: 'kperf', description: 'Client library for the kperfd profiler')
install_subdir('../include/kperf', install_dir: get_option('includedir'))

page_sources = []
subdir('page')

kperfctl = executable(
  'kperfctl',
  'cli/arguments.c', 'cli/help.c', 'cli/screen.c', 'cli/signals.c', 'cli/terminal.c',
  'commands/call.c', 'commands/commands.c', 'commands/diff.c', 'commands/doctor.c',
  'commands/doctor_process.c', 'commands/dump.c', 'commands/events.c', 'commands/export.c',
  'commands/latency.c', 'commands/record.c', 'commands/report.c', 'commands/save.c',
  'commands/sessions.c', 'commands/stalls.c', 'commands/stop.c', 'commands/top.c',
  'commands/trace.c',
  'live/daemon.c', 'live/events.c', 'live/fetcher.c', 'live/flight.c', 'live/launch.c',
  'live/live.c', 'live/recipe.c', 'live/target.c',
  'main.c',
  'recording/destination.c', 'recording/loss.c', 'recording/quality.c', 'recording/reader.c',
  'recording/saver.c', 'recording/unpacker.c', 'recording/writer.c',
  'views/browser.c', 'views/changes.c', 'views/columns.c', 'views/describe.c', 'views/folded.c',
  'views/input.c', 'views/listing.c', 'views/page.c', 'views/page_data.c', 'views/perf_script.c',
  'views/pprof.c', 'views/sink.c', 'views/stall.c',
  'views/latency/log.c', 'views/latency/request.c', 'views/latency/screen.c',
  'views/latency/table.c', 'views/latency/watch.c',
  'views/perfetto/events.c', 'views/perfetto/export.c', 'views/perfetto/tracks.c',
  'views/stalls/activity.c', 'views/stalls/place.c', 'views/stalls/story.c',
  page_sources,
  link_with: libkperf.get_static_lib(),
  dependencies: [proto, libzstd, zlib, dependency('ncursesw')],
  install: true,
)
