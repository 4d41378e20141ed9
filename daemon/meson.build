subdir('bpf')
subdir('capture')
subdir('worker/events')

link_library = static_library(
  'link',
  'link/alarm.c',
  'link/cgroup.c', 'link/channel.c', 'link/identity.c', 'link/lookup.c', 'link/privilege.c',
  'link/proc.c', 'link/runtime.c', 'link/tally.c',
  dependencies: [proto],
)
link = declare_dependency(link_with: link_library, dependencies: [proto])
libcap = dependency('libcap')

kperfd = executable(
  'kperfd',
  'access/access.c', 'access/quota.c',
  'log.c', 'loop/errand.c', 'loop/turn.c', 'main.c',
  'methods/debug.c', 'methods/events.c', 'methods/info.c', 'methods/methods.c', 'methods/queries.c',
  'methods/sessions.c',
  'rpc/call.c', 'rpc/connection.c', 'rpc/listener.c', 'rpc/passing.c', 'rpc/peer.c',
  'rpc/requests.c',
  'service/notify.c', 'service/reload.c', 'service/settings.c', 'service/shutdown.c',
  'service/standing.c',
  'session/helper.c', 'session/memory.c', 'session/relay.c', 'session/run.c', 'session/session.c',
  'session/subscription.c', 'session/targets.c', 'session/unit.c',
  dependencies: [link, libevent, libsystemd, libcap, dependency('threads')],
  install: true,
)

capturer = executable(
  'kperfd-capturer',
  capturer_sources,
  bpf_skeletons,
  dependencies: [link, libevent, libcap, dependency('libbpf', version: '>= 1.1')],
  install: true,
  install_dir: helpers_folder,
)

worker_dependencies = [
  link, libcap, libzstd, dependency('libdeflate'),
  dependency('libdw'), dependency('libelf'), dependency('liblzma'), compiler.find_library('Zydis'),
  dependency('libunwind-generic'), dependency('threads'), compiler.find_library('iberty'),
]
worker_sources = worker_event_sources + files(
  'worker/analysis/analysis.c', 'worker/analysis/async.c', 'worker/analysis/events.c',
  'worker/analysis/join.c', 'worker/analysis/latency.c', 'worker/analysis/order.c',
  'worker/analysis/outbox.c', 'worker/analysis/pet.c', 'worker/analysis/queue.c',
  'worker/analysis/queue_file.c', 'worker/analysis/queue_sources.c', 'worker/analysis/ring.c',
  'worker/analysis/run_state.c', 'worker/analysis/sample.c', 'worker/analysis/sampling.c',
  'worker/analysis/stall.c', 'worker/analysis/state.c', 'worker/analysis/track.c',
  'worker/capture.c', 'worker/cfi_check.c', 'worker/fde.c', 'worker/handoff.c', 'worker/image.c',
  'worker/module.c', 'worker/record.c', 'worker/sandbox.c', 'worker/worker.c',
  'worker/budget.c', 'worker/name/shorten.c',
  'worker/flight/flight.c', 'worker/flight/past.c', 'worker/flight/save.c',
  'worker/name/ask.c', 'worker/name/debug_file.c', 'worker/name/demangle.c', 'worker/name/fetch.c',
  'worker/name/file_names.c', 'worker/name/go.c', 'worker/name/inflate.c',
  'worker/name/jit_names.c', 'worker/name/kernel.c', 'worker/name/namer.c',
  'worker/name/perf_map.c', 'worker/name/plt.c', 'worker/name/sections.c', 'worker/name/source.c',
  'worker/name/symbols.c',
  'worker/publish/dictionary.c', 'worker/publish/encoder.c', 'worker/publish/entry.c',
  'worker/publish/late_names.c', 'worker/publish/latency.c', 'worker/publish/notes.c',
  'worker/publish/output.c', 'worker/publish/profile.c', 'worker/publish/publisher.c',
  'worker/unwind/code.c', 'worker/unwind/cursor.c', 'worker/unwind/effect.c',
  'worker/unwind/expression.c', 'worker/unwind/go.c', 'worker/unwind/hard.c',
  'worker/unwind/rules.c', 'worker/unwind/space.c', 'worker/unwind/step.c',
  'worker/unwind/tables.c', 'worker/unwind/trace.c', 'worker/unwind/unwind.c',
)
worker_library = static_library('worker', worker_sources, dependencies: worker_dependencies)
worker_stages = declare_dependency(link_whole: worker_library, dependencies: worker_dependencies)
worker = executable(
  'kperfd-worker', 'worker/main.c',
  dependencies: [worker_stages],
  install: true,
  install_dir: helpers_folder,
)

inspector = executable(
  'kperfd-inspector',
  'inspector/examine.c', 'inspector/main.c', 'inspector/package.c', 'inspector/report.c',
  'capture/maps.c', 'capture/files/locate.c', 'capture/files/root.c',
  link_with: worker_library,
  dependencies: worker_dependencies,
  install: true,
  install_dir: helpers_folder,
)
