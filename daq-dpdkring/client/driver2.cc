// Calls libdaq 2 in the order that Snort 2.9 does.
extern "C" {
#include <daq.h>
}
#include <pcap/dlt.h>

#include <array>

#include "client.hh"

namespace weir::client {
namespace {

class Driver {
  public:
    explicit Driver(const Options &options);
    Driver(const Driver &) = delete;
    Driver &operator=(const Driver &) = delete;
    ~Driver();

    void run();

  private:
    DAQ_Verdict analyse(const DAQ_PktHdr_t &header, const uint8_t *frame);
    void check(int result) const;

    const Options &_options;
    const DAQ_Module_t *_module = nullptr;
    void *_handle = nullptr;
    int64_t _seen = 0;
    bool _broken = false;
};

Driver::Driver(const Options &options) : _options(options) {
    std::array<const char *, 2> directories{options.directory.c_str(), nullptr};
    daq_load_modules(directories.data());
    _module = daq_find_module("dpdkring");
    if (!_module)
        throw std::runtime_error("no dpdkring module for DAQ 2 in " + options.directory);

    DAQ_Config_t config{};
    config.snaplen = 1514;
    config.timeout = 1000;
    config.mode = options.is_inline ? DAQ_MODE_INLINE : DAQ_MODE_PASSIVE;
    for (const auto &[key, value] : options.variables)
        daq_config_set_value(&config, key.c_str(), value.empty() ? nullptr : value.c_str());
    std::array<char, 256> error{};
    const int result = daq_initialize(_module, &config, &_handle, error.data(), error.size());
    daq_config_clear_values(&config);
    if (result != DAQ_SUCCESS)
        throw std::runtime_error(error.data());
}

Driver::~Driver() {
    daq_shutdown(_module, _handle);
    daq_unload_modules();
}

void Driver::run() {
    if (daq_get_datalink_type(_module, _handle) != DLT_EN10MB)
        throw std::runtime_error("the module does not give Ethernet");
    if (!_options.filter.empty())
        check(daq_set_filter(_module, _handle, _options.filter.c_str()));
    fork_if_asked(_options);
    check(daq_start(_module, _handle));
    drop_privileges_if_asked(_options);

    const DAQ_Analysis_Func_t callback = [](void *self, const DAQ_PktHdr_t *header,
                                            const uint8_t *frame) {
        return static_cast<Driver *>(self)->analyse(*header, frame);
    };
    while (!stop_requested && (_options.count == 0 || _seen < _options.count)) {
        const int left = _options.count == 0 ? 0 : _options.count - static_cast<int>(_seen);
        const int result = daq_acquire(_module, _handle, left, callback, this);
        if (result == DAQ_READFILE_EOF)
            break;
        check(result);
    }

    check(daq_stop(_module, _handle));
    DAQ_Stats_t stats{};
    check(daq_get_stats(_module, _handle, &stats));
    print_stats(stats);
}

DAQ_Verdict Driver::analyse(const DAQ_PktHdr_t &header, const uint8_t *frame) {
    // Snort would exit here, from inside the module's callback, if called again after `breakloop`.
    if (_broken)
        std::abort();
    ++_seen;
    if (_options.print)
        print_packet(header, frame, header.caplen,
                     fmt::format(R"("checked":{})", header.priv_ptr != nullptr));
    // Snort writes to the frame and to its header, although both are `const`.
    const unsigned verdict =
        apply_rules(_options, header.ts, const_cast<uint8_t *>(frame),
                    const_cast<uint32_t &>(header.caplen), [&](bool reverse) {
                        if (daq_inject(_module, _handle, &header, frame, header.caplen, reverse))
                            std::fprintf(stderr, "%s\n", daq_get_error(_module, _handle));
                    });
    if (stop_requested)
        _broken = daq_breakloop(_module, _handle) == DAQ_SUCCESS;
    return static_cast<DAQ_Verdict>(verdict);
}

void Driver::check(int result) const {
    if (result != DAQ_SUCCESS)
        throw std::runtime_error(daq_get_error(_module, _handle));
}

} // namespace

void run(const Options &options) {
    Driver(options).run();
}

} // namespace weir::client
