// The chain's peer: a DAQ 2 module that hands Snort a pcap file's packets straight from memory,
// with no copy and no system call. `-r` names the file, a little-endian Ethernet capture
// in microseconds. It prints the packets per second, since Snort's own figure includes its exit.
#include <daq_api.h>
#include <pcap/dlt.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <utility>
#include <vector>

#include "weir/bytes.hh"

namespace {

constexpr size_t file_header_size = 24;
constexpr size_t record_header_size = 16;

struct Capture {
    std::vector<uint8_t> bytes;
    size_t at = file_header_size;
    DAQ_State state = DAQ_STATE_INITIALIZED;
    DAQ_Stats_t stats{};
    bool interrupted = false;
};

Capture &self(void *handle) {
    return *static_cast<Capture *>(handle);
}

int initialize(const DAQ_Config_t *config, void **handle, char *error, size_t size) {
    try {
        std::vector<uint8_t> bytes(
            std::max<size_t>(std::filesystem::file_size(config->name), file_header_size));
        std::ifstream(config->name).read(reinterpret_cast<char *>(bytes.data()), bytes.size());
        *handle = new Capture{std::move(bytes)};
        return DAQ_SUCCESS;
    } catch (const std::exception &failure) {
        std::snprintf(error, size, "%s", failure.what());
        return DAQ_ERROR;
    }
}

int acquire(void *handle, int, DAQ_Analysis_Func_t analyse, DAQ_Meta_Func_t, void *user) {
    Capture &capture = self(handle);
    const auto start = std::chrono::steady_clock::now();
    while (!std::exchange(capture.interrupted, false)) {
        const weir::Bytes record =
            weir::Bytes{capture.bytes.data(), capture.bytes.size()}.after(capture.at);
        if (record.size < record_header_size) {
            const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
            std::printf("%f\n", capture.stats.packets_received / spent.count());
            return DAQ_READFILE_EOF;
        }
        const weir::Bytes frame = record.after(record_header_size).first(record.load<uint32_t>(8));
        DAQ_PktHdr_t header{};
        header.ts = {record.load<uint32_t>(0), record.load<uint32_t>(4)};
        header.caplen = frame.size;
        header.pktlen = record.load<uint32_t>(12);
        capture.at += record_header_size + frame.size;
        for (size_t ahead = 0; ahead < frame.size; ahead += 64)
            __builtin_prefetch(frame.end() + ahead);
        ++capture.stats.packets_received;
        ++capture.stats.verdicts[analyse(user, &header, frame.data)];
    }
    return DAQ_SUCCESS;
}

template <DAQ_State state>
int enter(void *handle) {
    self(handle).state = state;
    return DAQ_SUCCESS;
}

constexpr DAQ_Module_t describe() {
    DAQ_Module_t module{DAQ_API_VERSION, 1, "memory", DAQ_TYPE_FILE_CAPABLE};
    module.initialize = initialize;
    module.set_filter = [](void *, const char *) { return DAQ_ERROR_NOTSUP; };
    module.start = enter<DAQ_STATE_STARTED>;
    module.acquire = acquire;
    module.inject = [](auto...) { return DAQ_ERROR_NOTSUP; };
    module.breakloop = [](void *handle) {
        self(handle).interrupted = true;
        return DAQ_SUCCESS;
    };
    module.stop = enter<DAQ_STATE_STOPPED>;
    module.shutdown = [](void *handle) { delete &self(handle); };
    module.check_status = [](void *handle) { return self(handle).state; };
    module.get_stats = [](void *handle, DAQ_Stats_t *stats) {
        *stats = self(handle).stats;
        return DAQ_SUCCESS;
    };
    module.reset_stats = [](void *handle) { self(handle).stats = {}; };
    module.get_snaplen = [](void *) { return 1514; };
    module.get_capabilities = [](void *) -> uint32_t { return DAQ_CAPA_BREAKLOOP; };
    module.get_datalink_type = [](void *) { return DLT_EN10MB; };
    module.get_errbuf = [](void *) { return ""; };
    module.set_errbuf = [](void *, const char *) {};
    module.get_device_index = [](void *, const char *) { return DAQ_ERROR_NOTSUP; };
    return module;
}

} // namespace

extern "C" const DAQ_Module_t DAQ_MODULE_DATA = describe();
