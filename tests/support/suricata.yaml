%YAML 1.1
---
# Suricata 7 doing what conf/ids.click does: Snort's variables, HTTP as the only protocol, and no
# limit on depth.
runmode: single # faster than autofp on one core
unix-command: {enabled: no}
stats: {enabled: no}
classification-file: /dev/null
reference-config-file: /dev/null
threshold-file: /dev/null
logging:
  default-log-level: error
  outputs:
    - console: {enabled: yes}
outputs:
  - eve-log:
      enabled: yes
      filetype: regular
      filename: eve.json
      community-id: true
      metadata: no
      types:
        - alert: {metadata: no}
vars:
  address-groups:
    HOME_NET: any
    EXTERNAL_NET: any
    HTTP_SERVERS: any
    SIP_SERVERS: any
    SMTP_SERVERS: any
    SQL_SERVERS: any
    TELNET_SERVERS: any
    AIM_SERVERS: "[64.12.0.0/16,205.188.0.0/16]"
  port-groups:
    HTTP_PORTS: "[80,8000,8080]"
    FILE_DATA_PORTS: "[$HTTP_PORTS,110,143]"
    FTP_PORTS: "[21,2100,3535]"
    ORACLE_PORTS: "1024:"
    SIP_PORTS: "[5060,5061,5600]"
    SSH_PORTS: "22"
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
    depth: 0
packet-alert-max: 100
mpm-algo: hs
spm-algo: hs
app-layer:
  protocols:
    http:
      enabled: yes
      libhtp:
        default-config:
          personality: IDS
          request-body-limit: 0
          response-body-limit: 0
    bittorrent-dht: {enabled: no}
    dcerpc: {enabled: no}
    dhcp: {enabled: no}
    dnp3: {enabled: no}
    dns: {enabled: no}
    enip: {enabled: no}
    ftp: {enabled: no}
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
