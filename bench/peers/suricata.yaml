%YAML 1.1
---
# Suricata 7 doing no more than Weir's graphs do, with room for the load. The command line adds
# table sizes, the record type and the depth (weirbench/peers.py).
runmode: single # faster than autofp on one core
unix-command: {enabled: no}
stats: {enabled: no}
classification-file: /dev/null
reference-config-file: /dev/null
threshold-file: /dev/null
logging:
  default-log-level: warning
  outputs:
    - console: {enabled: yes}
outputs:
  - eve-log:
      enabled: yes
      filetype: regular
      filename: eve.json
      community-id: true
      metadata: no
pcap-file:
  checksum-checks: no
flow:
  memcap: 4gb
stream:
  memcap: 4gb
  checksum-validation: no
  midstream: true
  reassembly:
    memcap: 4gb
mpm-algo: hs
spm-algo: hs
app-layer:
  protocols:
    bittorrent-dht: {enabled: no}
    dcerpc: {enabled: no}
    dhcp: {enabled: no}
    dnp3: {enabled: no}
    dns: {enabled: no}
    enip: {enabled: no}
    ftp: {enabled: no}
    http: {enabled: no}
    http2: {enabled: no}
    ike: {enabled: no}
    imap: {enabled: no}
    krb5: {enabled: no}
    modbus: {enabled: no}
    mqtt: {enabled: no}
    nfs: {enabled: no}
    ntp: {enabled: no}
    pgsql: {enabled: no}
    quic: {enabled: no}
    rdp: {enabled: no}
    rfb: {enabled: no}
    sip: {enabled: no}
    smb: {enabled: no}
    smtp: {enabled: no}
    snmp: {enabled: no}
    ssh: {enabled: no}
    telnet: {enabled: no}
    tftp: {enabled: no}
    tls: {enabled: no}
