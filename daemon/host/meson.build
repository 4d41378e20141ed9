host_sources = files(
  'alarm.c', 'budget.c', 'cgroup.c', 'debug_search.c', 'identity.c', 'jit_advice.c', 'locate.c',
  'maps.c', 'perf_map_site.c', 'privilege.c', 'proc.c', 'root.c', 'sandbox.c', 'spawn.c',
)
