// The dpdkring module for DAQ 2, which Snort 2.9 loads.
#include <daq_api.h>
#include <pcap/dlt.h>

#include <cstdio>

#include "io/snort/consumer.hh"

namespace weir::io::snort {
namespace {

/// The thesis's Snort takes any private pointer to mean that the headers were checked. Stock Snort
/// keeps it long after the packet has gone, so it must never dangle.
char checked_mark;

class Instance {
  public:
    Instance(Settings settings, int snaplen) : consumer(std::move(settings)), snaplen(snaplen) {}

    int acquire(int count, DAQ_Analysis_Func_t analyse, void *user);
    void inject(const DAQ_PktHdr_t &header, Bytes frame, bool reverse);

    Consumer consumer;
    const int snaplen;
    DAQ_State state = DAQ_STATE_INITIALIZED;
    std::array<uint64_t, MAX_DAQ_VERDICT> verdicts{};
    std::array<char, DAQ_ERRBUF_SIZE> error{};

  private:
    void deliver(DAQ_Analysis_Func_t analyse, void *user);

    Delivery _current{};
    bool _analysing = false;
};

int Instance::acquire(int count, DAQ_Analysis_Func_t analyse, void *user) {
    // Check for an interrupt before each packet. If Snort gets another callback after `breakloop`,
    // it exits from inside that callback.
    for (int done = 0; !consumer.take_interrupt() && (count <= 0 || done < count);) {
        if (consumer.next(_current)) {
            deliver(analyse, user);
            done += count > 0;
        } else if (const auto status = consumer.wait(); status != Consumer::Status::ready) {
            return status == Consumer::Status::finished ? DAQ_READFILE_EOF : DAQ_SUCCESS;
        }
    }
    consumer.flush();
    return DAQ_SUCCESS;
}

inline void Instance::deliver(DAQ_Analysis_Func_t analyse, void *user) {
    DAQ_PktHdr_t header{};
    header.ts = _current.time();
    header.caplen = _current.descriptor.length;
    header.pktlen = _current.descriptor.wire_length;
    header.ingress_index = _current.ingress();
    header.egress_index = 1 - header.ingress_index;
    header.ingress_group = header.egress_group = DAQ_PKTHDR_UNKNOWN;
    header.flow_id = _current.descriptor.flow;
    if (_current.has(flag::checked)) {
        header.flags = DAQ_PKT_FLAG_HW_TCP_CS_GOOD;
        header.priv_ptr = &checked_mark;
        // With `priv_ptr` set, the thesis's Snort looks the flow up by `flow_id` alone.
        if (!_current.has(flag::keyed))
            header.flow_id = 0;
    }

    _analysing = true;
    const unsigned verdict = analyse(user, &header, _current.bytes);
    _analysing = false;

    if (verdict < verdicts.size())
        ++verdicts[verdict];
    // Snort writes a trimmed packet's length into the header.
    consumer.judge(_current, verdict_from_daq(verdict), header.caplen);
}

void Instance::inject(const DAQ_PktHdr_t &header, Bytes frame, bool reverse) {
    if (!_analysing)
        throw std::logic_error("cannot inject between packets");
    // The header may be that of a stream that was rebuilt from the other direction.
    const bool opposite = header.ingress_index == 1 - _current.ingress();
    consumer.inject(_current, frame, reverse != opposite);
}

Instance &self(void *handle) {
    return *static_cast<Instance *>(handle);
}

/// No exception may reach Snort.
template <typename Step>
int guarded(char *error, size_t size, Step step) {
    try {
        return step();
    } catch (const std::exception &failure) {
        std::snprintf(error, size, "dpdkring: %s", failure.what());
        return DAQ_ERROR;
    }
}

template <typename Step>
int guarded(void *handle, Step step) {
    Instance &instance = self(handle);
    return guarded(instance.error.data(), instance.error.size(), [&] { return step(instance); });
}

int initialize(const DAQ_Config_t *config, void **handle, char *error, size_t size) {
    return guarded(error, size, [&] {
        Settings settings;
        settings.is_inline = config->mode == DAQ_MODE_INLINE;
        settings.timeout = config->timeout * millisecond;
        for (const DAQ_Dict *entry = config->values; entry; entry = entry->next)
            settings.set(entry->key, entry->value);
        *handle = new Instance(std::move(settings), config->snaplen);
        return DAQ_SUCCESS;
    });
}

int set_filter(void *handle, const char *expression) {
    return guarded(handle, [&](Instance &instance) {
        instance.consumer.set_filter(expression);
        return DAQ_SUCCESS;
    });
}

int start(void *handle) {
    return guarded(handle, [](Instance &instance) {
        instance.consumer.start();
        instance.state = DAQ_STATE_STARTED;
        return DAQ_SUCCESS;
    });
}

int acquire(void *handle, int count, DAQ_Analysis_Func_t analyse, DAQ_Meta_Func_t, void *user) {
    return guarded(handle,
                   [&](Instance &instance) { return instance.acquire(count, analyse, user); });
}

int inject(void *handle, const DAQ_PktHdr_t *header, const uint8_t *frame, uint32_t size,
           int reverse) {
    return guarded(handle, [&](Instance &instance) {
        instance.inject(*header, {frame, size}, reverse != 0);
        return DAQ_SUCCESS;
    });
}

int breakloop(void *handle) {
    self(handle).consumer.interrupt();
    return DAQ_SUCCESS;
}

int stop(void *handle) {
    self(handle).consumer.stop();
    self(handle).state = DAQ_STATE_STOPPED;
    return DAQ_SUCCESS;
}

int get_stats(void *handle, DAQ_Stats_t *stats) {
    const Instance &instance = self(handle);
    write_stats(instance.consumer.stats(), *stats);
    std::copy(instance.verdicts.begin(), instance.verdicts.end(), stats->verdicts);
    return DAQ_SUCCESS;
}

void reset_stats(void *handle) {
    self(handle).consumer.reset_stats();
    self(handle).verdicts = {};
}

void set_errbuf(void *handle, const char *text) {
    std::snprintf(self(handle).error.data(), DAQ_ERRBUF_SIZE, "%s", text ? text : "");
}

/// Without UNPRIV_START, Snort attaches before it gives up its privileges.
uint32_t get_capabilities(void *) {
    return DAQ_CAPA_BLOCK | DAQ_CAPA_REPLACE | DAQ_CAPA_INJECT | DAQ_CAPA_WHITELIST |
           DAQ_CAPA_BLACKLIST | DAQ_CAPA_BREAKLOOP | DAQ_CAPA_BPF;
}

constexpr DAQ_Module_t describe() {
    DAQ_Module_t module{DAQ_API_VERSION, protocol_version, "dpdkring",
                        DAQ_TYPE_INTF_CAPABLE | DAQ_TYPE_INLINE_CAPABLE | DAQ_TYPE_MULTI_INSTANCE};
    module.initialize = initialize;
    module.set_filter = set_filter;
    module.start = start;
    module.acquire = acquire;
    module.inject = inject;
    module.breakloop = breakloop;
    module.stop = stop;
    module.shutdown = [](void *handle) { delete &self(handle); };
    module.check_status = [](void *handle) { return self(handle).state; };
    module.get_stats = get_stats;
    module.reset_stats = reset_stats;
    module.get_snaplen = [](void *handle) { return self(handle).snaplen; };
    module.get_capabilities = get_capabilities;
    module.get_datalink_type = [](void *) { return DLT_EN10MB; };
    module.get_errbuf = [](void *handle) -> const char * { return self(handle).error.data(); };
    module.set_errbuf = set_errbuf;
    module.get_device_index = [](void *, const char *) { return DAQ_ERROR_NOTSUP; };
    return module;
}

} // namespace
} // namespace weir::io::snort

extern "C" [[gnu::visibility("default")]] const DAQ_Module_t DAQ_MODULE_DATA =
    weir::io::snort::describe();
