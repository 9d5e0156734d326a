# Signatures for DetectAssets. This file is built into Weir; to change it, give SIGNATURES a copy.
#
#   server|client tcp|udp LABEL... /regex/flags
#   syn|synack TEST... LABEL...
#   mac PREFIX LABEL...
#
# Labels are service=, product=, version=, os= and vendor=, with $1 to $9 for the regex's groups.
# Tests are ttl=, df=, window=, mss=, scale= and options=.

# Every software signature that matches is reported, so these do not overlap. Each starts with ^,
# which lets the search of a stream end with its first message.

# The web
server tcp service=http product=$1 version=$2 os=$3 /^HTTP\/1\.[01] \d{3}[^\n]*\n(?:[^\r\n][^\n]*+\n)*?Server: *([^\/(\r\n]+)(?:\/([^\s(]+))?(?:[^(\r\n]*\((Ubuntu|Debian|CentOS|Red Hat|Fedora|Amazon|FreeBSD|Unix|Win32|Win64))?[^\n]*\n/i
server tcp service=http product=$1 version=$2 /^HTTP\/1\.[01] \d{3}[^\n]*\n(?:[^\r\n][^\n]*+\n)*?X-Powered-By: *([^\/,\r\n]+)(?:\/([^\s,]+))?[^\n]*\n/i
server tcp service=http /^HTTP\/1\.[01] \d{3}[^\n]*\n(?:(?!Server:)[^\r\n][^\n]*+\n)*+\r?\n/i
server tcp service=rtsp product=$1 version=$2 /^RTSP\/[12]\.0 \d{3}[^\n]*\n(?:[^\r\n][^\n]*+\n)*?Server: *([^\/(\r\n]+)(?:\/([^\s(]+))?/i

# Browsers all call themselves Mozilla, and name the ones that they imitate first.
client tcp service=http product=$1 version=$2 /^[A-Z-]+ \S+ HTTP\/1\.[01]\r?\n(?:[^\r\n][^\n]*+\n)*?(?i:User-Agent): *+(?!Mozilla\/)([^\/(\r\n]+)(?:\/([^\s(;,]+))?/
client tcp service=http product=$1 version=$2 /^[A-Z-]+ \S+ HTTP\/1\.[01]\r?\n(?:[^\r\n][^\n]*+\n)*?(?i:User-Agent): *Mozilla\/(?|.*\b(Edge?|OPR|Vivaldi|SamsungBrowser|Thunderbird|\w+bot)\/([\d.]+)|.*\b(Firefox|Chrome)\/([\d.]+)|(?=.*\b(Safari)\/).*\bVersion\/([\d.]+)|.*\b(MSIE) ([\d.]+)|.*\b(Trident|AppleWebKit)\/([\d.]+))/
client tcp service=http os=$1 /^[A-Z-]+ \S+ HTTP\/1\.[01]\r?\n(?:[^\r\n][^\n]*+\n)*?(?i:User-Agent):(?|.*\b(Android(?: [\d.]+)?)|.*\b(iPhone OS [\d_]+|iPad|Windows NT [\d.]+|CrOS)|.*\b(Mac OS X(?: [\d_.]+)?|Ubuntu|Fedora|FreeBSD|OpenBSD)|.*\b(Linux)\b)/
client tcp service=http2 /^PRI \* HTTP\/2\.0\r\n\r\nSM\r\n/

server tcp service=tls /^\x16\x03[\x00-\x03]..\x02...\x03[\x00-\x03]/s
client tcp service=tls /^\x16\x03[\x00-\x03]..\x01...\x03[\x00-\x03]/s

# Remote access
server tcp service=ssh product=$1 version=$2 os=$3 /^SSH-[12]\.\d+-(\S+?)(?:[_-]v?(\d\S*))?(?: (Ubuntu|Debian|Raspbian|FreeBSD|NetBSD)[^\n]*| [^\n]*|\r)?\n/
client tcp service=ssh product=$1 version=$2 os=$3 /^SSH-[12]\.\d+-(\S+?)(?:[_-]v?(\d\S*))?(?: (Ubuntu|Debian|Raspbian|FreeBSD|NetBSD)[^\n]*| [^\n]*|\r)?\n/
server tcp service=telnet /^(?:\xff[\xfb-\xfe][\x00-\x31]){2}/
server tcp service=rfb version=$1.$2 /^RFB 00(\d)\.0*(\d+)\n/
server tcp service=rdp /^\x03\x00\x00\x13\x0e\xd0.{5}[\x02\x03]/s

# Files
server tcp service=ftp product=$1 version=$2 /^(?:220-[^\n]*+\n)*?220[ -].*?\b(vsFTPd|ProFTPD|Pure-FTPd|FileZilla Server|Serv-U|NetBSD-ftpd|pyftpdlib)(?: (?:version |FTP Server v)?(\d[\w.]*))?/
server tcp service=ftp product="Microsoft FTP Service" os=Windows /^220[ -]Microsoft FTP Service/
server tcp service=ftp /^220[ -](?!.*(?:vsFTPd|ProFTPD|Pure-FTPd|FileZilla|Serv-U|NetBSD-ftpd|Microsoft FTP)).*\bFTP\b/
server tcp service=smb version=1 /^\x00...\xffSMB/s
server tcp service=smb version=2 /^\x00...\xfeSMB/s
server tcp service=rsync version=$1 /^@RSYNCD: ([\d.]+)/

# Mail
server tcp service=smtp product=$1 version=$2 /^220[ -].*?\b(Postfix|Exim|Sendmail|OpenSMTPD|Haraka)(?:[ \/](\d[\w.]*))?/
server tcp service=smtp product="Microsoft ESMTP" version=$1 os=Windows /^220[ -].*Microsoft ESMTP MAIL Service(?:, Version: ([\d.]+))?/
server tcp service=smtp /^220[ -](?!.*\b(?:Postfix|Exim|Sendmail|OpenSMTPD|Haraka|Microsoft ESMTP)).*\bE?SMTP\b/
server tcp service=imap product=$1 /^\* OK (?:.*\b(Dovecot|Courier|Cyrus|Microsoft Exchange)|.*IMAP)/
server tcp service=pop3 product=$1 /^\+OK (?:.*\b(Dovecot|Cyrus|Microsoft Exchange)|.*POP3)/

# Databases and queues
server tcp service=mysql product=MariaDB version=$1 /^.\x00\x00\x00\x0a(?:5\.5\.5-)?([\d.]+)-MariaDB/s
server tcp service=mysql product=MySQL version=$1 /^.\x00\x00\x00\x0a(\d+\.[\d.]++)(?![^\x00]*MariaDB)[^\x00]*\x00/s
server tcp service=pgsql product=PostgreSQL /^N?R\x00\x00\x00.\x00\x00\x00[\x00\x03\x05\x0a]/s
server tcp service=redis product=Redis version=$1 /^\$\d+\r\n# Server\r\nredis_version:([\d.]+)/
server tcp service=redis /^(?:\+PONG\r\n|-NOAUTH )/
server tcp service=memcached version=$1 /^VERSION (\d[\d.]*)/
server tcp service=nats version=$1 /^INFO \{"server_id".*?"version":"([\d.]+)"/
client tcp service=amqp /^AMQP\x00[\x00\x01]/
client tcp service=mqtt /^\x10.{1,2}\x00(?:\x04MQTT|\x06MQIsdp)/s
client tcp service=bittorrent /^\x13BitTorrent protocol/

# UDP
server udp service=dns /^..[\x80-\x87].\x00\x01(?:\x00.){3}(?:[\x01-\x3f][!-~]+)*\x00..\x00\x01/s
server udp service=ntp /^[\x1c\x24\xdc\xe4][\x00-\x10].{46}\z/s
server udp service=dhcp /^\x02\x01\x06.{233}\x63\x82\x53\x63/s
client udp service=dhcp product=$1 /^\x01\x01\x06.{233}\x63\x82\x53\x63.*?\x3c.(MSFT \d\.\d|android-dhcp-\d|dhcpcd|udhcp)/s
server udp service=snmp /^\x30(?:[\x00-\x7f]|\x81.|\x82..)\x02\x01[\x00\x01]\x04.[ -~]*\xa2/s
server udp service=sip product=$1 /^SIP\/2\.0 \d{3}[^\n]*\n(?:[^\r\n][^\n]*+\n)*?(?:Server|User-Agent): *([^\r\n]+)/i
client udp service=sip product=$1 /^[A-Z]+ sips?:\S+ SIP\/2\.0\r?\n(?:[^\r\n][^\n]*+\n)*?User-Agent: *([^\r\n]+)/i
client udp service=ssdp product=$1 /^(?:NOTIFY|M-SEARCH) \* HTTP\/1\.1\r?\n(?:[^\r\n][^\n]*+\n)*?(?:Server|User-Agent): *([^\r\n]+)/i

# Systems. The first fingerprint that fits is reported. Windows and scales follow from settings, so
# most of these go by the order of the options alone.
syn ttl=64 options=mss,sack,ts,nop,ws os=Linux
syn ttl=64 options=mss,sack,ts,nop,ws,tfo,nop,nop os=Linux
syn ttl=64 options=mss,sack,ts,nop,ws,mptcp os=Linux
syn ttl=64 options=mss,nop,nop,sack,nop,ws os=Linux
syn ttl=64 options=mss,nop,ws,nop,nop,ts,sack,eol os="macOS or iOS"
syn ttl=64 options=mss,sack,eol os="macOS or iOS"
syn ttl=64 options=mss,nop,ws,sack,ts os=FreeBSD
syn ttl=64 options=mss,nop,nop,sack,nop,ws,nop,nop,ts os=OpenBSD
syn ttl=128 options=mss,nop,ws,nop,nop,sack os=Windows
syn ttl=128 options=mss,nop,ws,sack,ts os=Windows
syn ttl=128 options=mss,nop,nop,sack os=Windows
syn ttl=255 window=4128 options=mss os="Cisco IOS"
syn df=0 window=1024 options=mss product="Nmap SYN scan"

# An answer has only those options that the SYN offered.
synack ttl=64 options=mss,sack,ts,nop,ws os=Linux
synack ttl=64 options=mss,sack,ts os=Linux
synack ttl=64 options=mss,nop,nop,sack,nop,ws os=Linux
synack ttl=64 options=mss,nop,nop,ts,nop,ws os=Linux
synack ttl=64 options=mss,nop,ws,nop,nop,ts,sack,eol os="macOS or iOS"
synack ttl=64 options=mss,nop,ws,sack,ts os=FreeBSD
synack ttl=64 options=mss,nop,nop,sack,nop,ws,nop,nop,ts os=OpenBSD
synack ttl=128 options=mss,nop,ws,nop,nop,sack os=Windows
synack ttl=128 options=mss,nop,ws,sack,ts os=Windows
synack ttl=128 options=mss,nop,nop,sack os=Windows
synack ttl=255 window=4128 options=mss os="Cisco IOS"

# MAC addresses that say what a host is. The first prefix that fits is reported.
mac 00:05:69 vendor=VMware
mac 00:0c:29 vendor=VMware
mac 00:50:56 vendor=VMware
mac 08:00:27 vendor=VirtualBox
mac 52:54:00 vendor=QEMU
mac 00:16:3e vendor=Xen
mac 00:15:5d vendor="Microsoft Hyper-V"
mac 00:1c:42 vendor=Parallels
mac 02:42 vendor=Docker
mac b8:27:eb vendor="Raspberry Pi"
mac dc:a6:32 vendor="Raspberry Pi"
mac e4:5f:01 vendor="Raspberry Pi"
mac 00:00:5e:00:01 service=vrrp
mac 00:00:5e:00:02 service=vrrp
mac 00:00:0c:07:ac service=hsrp vendor=Cisco
