%YAML 1.1
---
# Suricata 7 doing what conf/sensor.click does: the same protocols and records, the same three hashes
# of each file, and no limit on depth. The variables have their stock values. The command line adds
# HOME_NET and the table sizes (weirbench/suites/sensor.py).
runmode: single # faster than autofp on one core
unix-command: {enabled: no}
stats: {enabled: yes, interval: 8}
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
      types:
        - alert
        - anomaly
        - http: {extended: yes}
        - http2
        - dns
        - tls: {extended: yes}
        - quic
        - ssh
        - smtp
        - ftp
        - smb
        - dcerpc
        - krb5
        - dhcp
        - files: {force-hash: [md5, sha1, sha256]}
        - flow
        - stats
vars:
  address-groups:
    HOME_NET: "10.0.0.0/8"
    EXTERNAL_NET: "!$HOME_NET"
    HTTP_SERVERS: "$HOME_NET"
    SMTP_SERVERS: "$HOME_NET"
    SQL_SERVERS: "$HOME_NET"
    DNS_SERVERS: "$HOME_NET"
    TELNET_SERVERS: "$HOME_NET"
    AIM_SERVERS: "$EXTERNAL_NET"
  port-groups:
    HTTP_PORTS: "80"
    SHELLCODE_PORTS: "!80"
    ORACLE_PORTS: "1521"
    SSH_PORTS: "22"
    FILE_DATA_PORTS: "[$HTTP_PORTS,110,143]"
    FTP_PORTS: "21"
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
    toserver-chunk-size: 2560
    toclient-chunk-size: 2560
detect:
  profile: high
  sgh-mpm-context: auto
  prefilter: {default: auto}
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
          request-body-minimal-inspect-size: 32kb
          request-body-inspect-window: 4kb
          response-body-minimal-inspect-size: 40kb
          response-body-inspect-window: 16kb
    http2: {enabled: yes}
    dns:
      tcp: {enabled: yes, detection-ports: {dp: 53}}
      udp: {enabled: yes, detection-ports: {dp: 53}}
    tls: {enabled: yes, detection-ports: {dp: 443}}
    quic: {enabled: yes}
    ssh: {enabled: yes}
    smtp: {enabled: yes, mime: {decode-mime: yes}}
    ftp: {enabled: yes}
    smb: {enabled: yes, detection-ports: {dp: "139, 445"}}
    dcerpc: {enabled: yes}
    krb5: {enabled: yes}
    dhcp: {enabled: yes}
    bittorrent-dht: {enabled: no}
    dnp3: {enabled: no}
    enip: {enabled: no}
    ike: {enabled: no}
    imap: {enabled: no}
    modbus: {enabled: no}
    mqtt: {enabled: no}
    nfs: {enabled: no}
    ntp: {enabled: no}
    pgsql: {enabled: no}
    rdp: {enabled: no}
    rfb: {enabled: no}
    sip: {enabled: no}
    snmp: {enabled: no}
    telnet: {enabled: no}
    tftp: {enabled: no}
