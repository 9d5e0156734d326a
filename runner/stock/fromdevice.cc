#include <click/config.h>
#include <pcap/pcap.h>
#include "diagnostics.hh"
#include "graph.hh"
#include "stock.hh"

namespace runner {
namespace {

/// Captures from a network interface through libpcap.
class FromDevice : public StockElement {
  public:
    const char *class_name() const override { return "FromDevice"; }
    const char *port_count() const override { return PORTS_0_1; }
    /// Without the privilege to capture, fail before any output file is opened.
    int configure_phase() const override { return CONFIGURE_PHASE_PRIVILEGED; }

    int configure(Vector<String> &conf, ErrorHandler *errh) override {
        String method = "PCAP";
        if (Args(conf, this, errh)
                .read_mp("DEVNAME", _device)
                .read_p("PROMISC", _promiscuous)
                .read_p("SNAPLEN", BoundedIntArg(14, 65535), _snaplen)
                .read("BPF_FILTER", _filter)
                .read("OUTBOUND", _outbound)
                .read("BURST", BoundedIntArg(1, MAX_BATCH_SIZE), _burst)
                .read("METHOD", WordArg(), method)
                .complete() < 0)
            return -1;
        if (method != "PCAP")
            return errh->error("%s", needs_fastclick("METHOD " + method).c_str());
        return 0;
    }

    void add_handlers() override {
        add_counter("count", _count);
        add_read_handler("kernel_drops", [](Element *element, void *) {
            pcap_stat statistics{};
            pcap_stats(static_cast<FromDevice *>(element)->_pcap.get(), &statistics);
            return String(statistics.ps_drop);
        });
    }

    int initialize(ErrorHandler *errh) override {
        if (const String reason = open_device())
            return errh->error("%s: %s", _device.c_str(), reason.c_str());
        _task.initialize(this, false);
        return add_select(pcap_get_selectable_fd(_pcap.get()), SELECT_READ);
    }

    void selected(int, int) override { _task.reschedule(); }

    bool run_task(Task *) override {
        _batch = {};
        const int count =
            pcap_dispatch(_pcap.get(), _burst, receive, reinterpret_cast<u_char *>(this));
        _count += std::max(count, 0);
        _batch.push(*this, 0);
        if (count > 0) {
            _task.fast_reschedule();
        } else if (count < 0) {
            fail("weir: " + _device + ": " + pcap_geterr(_pcap.get()));
            Graph::of(this).driver().finish();
        }
        return count > 0;
    }

  private:
    static constexpr int ring_bytes = 32 << 20;

    /// Returns why it could not.
    String open_device() {
        char reason[PCAP_ERRBUF_SIZE] = "";
        _pcap.reset(pcap_create(_device.c_str(), reason));
        pcap_t *pcap = _pcap.get();
        if (!pcap)
            return reason;
        pcap_set_snaplen(pcap, _snaplen);
        pcap_set_promisc(pcap, _promiscuous);
        pcap_set_immediate_mode(pcap, 1);
        pcap_set_buffer_size(pcap, ring_bytes);
        _nano = pcap_set_tstamp_precision(pcap, PCAP_TSTAMP_PRECISION_NANO) == 0;
        if (const int status = pcap_activate(pcap); status == PCAP_ERROR_PERM_DENIED)
            return "capturing needs root or CAP_NET_RAW";
        else if (status < 0)
            return status == PCAP_ERROR ? pcap_geterr(pcap) : pcap_statustostr(status);
        if (pcap_setnonblock(pcap, 1, reason) < 0)
            return reason;

        bpf_program program{};
        const bool ready =
            pcap_setdirection(pcap, _outbound ? PCAP_D_INOUT : PCAP_D_IN) == 0 &&
            pcap_compile(pcap, &program, _filter.c_str(), 1, PCAP_NETMASK_UNKNOWN) == 0 &&
            pcap_setfilter(pcap, &program) == 0;
        pcap_freecode(&program);
        return ready ? "" : pcap_geterr(pcap);
    }

    static void receive(u_char *user, const pcap_pkthdr *header, const u_char *data) {
        auto *self = reinterpret_cast<FromDevice *>(user);
        Packet *packet = Packet::make(data, header->caplen);
        const int64_t nsec = header->ts.tv_usec * (self->_nano ? 1 : Timestamp::nsec_per_usec);
        packet->set_timestamp_anno(
            Timestamp::make_nsec(header->ts.tv_sec * Timestamp::nsec_per_sec + nsec));
        packet->set_mac_header(packet->data());
        SET_EXTRA_LENGTH_ANNO(packet, header->len - header->caplen);
        self->_batch.add(packet);
    }

    String _device;
    bool _promiscuous = false;
    int _snaplen = 2046;
    String _filter;
    bool _outbound = false;
    int _burst = 1;

    std::unique_ptr<pcap_t, void (*)(pcap_t *)> _pcap{nullptr, pcap_close};
    bool _nano = false;
    Task _task{this};
    BatchBuilder _batch;
    Count _count{0};
};

EXPORT_ELEMENT(FromDevice)

} // namespace
} // namespace runner
