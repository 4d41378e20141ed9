# Parca's configuration for `kperfctl serve`; see fleet.md in the manual.
object_storage:
  bucket:
    type: FILESYSTEM
    config:
      directory: ./data

scrape_configs:
  - job_name: kperf
    # Parca asks for this many seconds, and waits three more for the answer.
    scrape_interval: 10s
    authorization:
      credentials_file: /etc/parca/kperf.token
    static_configs:
      # Parca stores these labels, and not those of the samples.
      - targets: ["127.0.0.1:7071"]
        labels:
          service: web
    profiling_config:
      pprof_config:
        process_cpu:
          enabled: true
          delta: true
          path: /debug/pprof/profile
        # These are on by default, and only Go programs have them.
        memory: {enabled: false}
        block: {enabled: false}
        goroutine: {enabled: false}
        mutex: {enabled: false}
