// What conf/count.click does, with libnids: reassemble every stream and keep none of it.
#include <cstdio>
#include <cstdlib>

#include <nids.h>

namespace {

// libnids passes its callbacks no context.
unsigned long flows = 0;
unsigned long stream_bytes = 0;

void on_tcp(tcp_stream *stream, void ** /*user*/) {
    if (stream->nids_state == NIDS_JUST_EST) {
        ++flows;
        stream->client.collect = stream->server.collect = 1;
    } else if (stream->nids_state == NIDS_DATA) {
        stream_bytes += stream->client.count_new + stream->server.count_new;
    }
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 3) {
        std::fputs("usage: nids-count CAPTURE TABLE_SIZE\n", stderr);
        return 2;
    }
    nids_params.filename = argv[1];
    nids_params.n_tcp_streams = static_cast<int>(std::strtol(argv[2], nullptr, 10));
    nids_params.scan_num_hosts = 0; // no port-scan detection
    if (!nids_init()) {
        std::fprintf(stderr, "nids-count: %s\n", nids_errbuf);
        return 1;
    }
    nids_chksum_ctl every_address{0, 0, NIDS_DONT_CHKSUM, 0};
    nids_register_chksum_ctl(&every_address, 1);
    nids_register_tcp(reinterpret_cast<void *>(on_tcp));
    nids_run();
    std::printf("{\"flows\": %lu, \"stream_bytes\": %lu}\n", flows, stream_bytes);
}
