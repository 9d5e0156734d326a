"""nginx as a peer, and the settings that it shares with the origin."""

from pathlib import Path

from support.network import system_tool

from . import tls
from .loads import MB, Load
from .process import LOOPBACK, Command, Program

# One process does all the work, as a single worker would, and writes only in its own directory.
COMMON = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr error;
events {{ worker_connections 32768; multi_accept on; }}
http {{
    access_log off;
    server_tokens off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    keepalive_requests 1000000000;
    keepalive_timeout 600s;
    open_file_cache max=100;
    open_file_cache_valid 1h;
    {http}
}}
"""
PROXY = """
    upstream origin {{
        server {address}:{origin} max_fails=0;
        keepalive 4096;
        keepalive_requests 1000000000;
        keepalive_timeout 600s;
    }}
    proxy_http_version 1.1;
    proxy_redirect off;
    proxy_max_temp_file_size 0;
    proxy_set_header Connection "";
    proxy_set_header Host $http_host;
    proxy_set_header X-Forwarded-For $remote_addr;
    proxy_set_header X-Forwarded-Proto {scheme};
    {settings}
    server {{
        listen {address}:{port} backlog=65535 deferred {protocols};
        location / {{ proxy_pass http://origin; }}
    }}
"""
SMALL_REPLIES = "proxy_buffering on; proxy_buffer_size 8k; proxy_buffers 8 8k;"
LARGE_REPLIES = "proxy_buffering off; proxy_buffer_size 256k; proxy_buffers 4 256k;"
CACHE = "proxy_cache_path cache keys_zone=replies:1m use_temp_path=off; proxy_cache replies;"


def command(directory: Path, http: str) -> Command:
    """Writes a configuration with these lines in its `http` block."""
    path = directory / "nginx.conf"
    path.write_text(COMMON.format(http=http))
    return [system_tool("nginx") or "nginx", "-p", directory, "-c", path, "-e", "stderr"]


def program(load: Load, origin: int, identity: tls.Identity) -> Program:
    settings = [LARGE_REPLIES if load.size >= MB else SMALL_REPLIES]
    if load.cached:
        settings.append(CACHE)
    if load.tls:
        settings += [
            f"ssl_certificate {identity.certificate};",
            f"ssl_certificate_key {identity.key};",
            f"ssl_protocols {tls.VERSION};",
        ]

    def configure(directory: Path, port: int) -> Command:
        http = PROXY.format(
            address=LOOPBACK,
            origin=origin,
            port=port,
            scheme="https" if load.tls else "http",
            protocols=("ssl" if load.tls else "") + (" http2" if load.http2 else ""),
            settings="\n    ".join(settings),
        )
        return command(directory, http)

    return Program("nginx", configure)
