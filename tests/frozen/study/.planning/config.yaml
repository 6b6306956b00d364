probes: never
