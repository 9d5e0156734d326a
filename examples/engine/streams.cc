// The engine without Click: prints each piece of each TCP stream in an Ethernet capture.
//   g++ streams.cc -o streams $(pkg-config --cflags --libs weir libpcap) && ./streams x.pcap
#include <pcap/pcap.h>
#include <iostream>
#include <weir/engine.hh>

int main(int argc, char **argv) {
    char error[PCAP_ERRBUF_SIZE] = "usage: streams CAPTURE";
    pcap_t *capture = argc == 2 ? pcap_open_offline(argv[1], error) : nullptr;
    if (!capture) {
        std::cerr << error << '\n';
        return 1;
    }

    weir::Plan plan;
    plan.on(weir::EventKind::data, [](const weir::Event &event, weir::Control &) {
        std::cout << event.flow->serial << ' ' << name_of(event.direction) << ' '
                  << event.chunk.offset << ' ' << event.chunk.bytes.size << '\n';
    });
    weir::Options options;
    options.tcp.emplace();
    weir::Engine engine(options, plan);

    pcap_pkthdr *header = nullptr;
    const u_char *bytes = nullptr;
    int status = 0;
    while ((status = pcap_next_ex(capture, &header, &bytes)) == 1) {
        const weir::Time time =
            header->ts.tv_sec * weir::second + header->ts.tv_usec * weir::microsecond;
        const weir::Frame frame{
            {bytes, header->caplen}, time, std::max(header->len, header->caplen)};
        weir::Outcome outcome;
        engine.process(&frame, &outcome, 1);
    }
    engine.finish();
    if (status == PCAP_ERROR)
        pcap_perror(capture, argv[1]);
    pcap_close(capture);
    return status == PCAP_ERROR;
}
