%YAML 1.1
---
# What the live suite adds to suricata.yaml: one worker, and a ring as large as Weir's, which is
# 64 MB in blocks of 256 KB.
af-packet:
  - interface: left
    threads: 1
    cluster-id: 1
    cluster-type: cluster_flow
    defrag: no
    use-mmap: yes
    tpacket-v3: yes
    block-size: 262144
    ring-size: 41600
    checksum-checks: no
