// Calls libdaq 3 as an application does: a batch of messages at a time.
#include <arpa/inet.h>
#include <daq.h>

#include <array>
#include <memory>

#include "client.hh"

namespace weir::client {
namespace {

using Instance = std::unique_ptr<_daq_instance, int (*)(DAQ_Instance_h)>;

Instance instantiate(const Options &options) {
    std::array<const char *, 2> directories{options.directory.c_str(), nullptr};
    daq_load_dynamic_modules(directories.data());
    const DAQ_Module_h module = daq_find_module("dpdkring");
    if (!module)
        throw std::runtime_error("no dpdkring module for DAQ 3 in " + options.directory);

    DAQ_Config_h config = nullptr;
    DAQ_ModuleConfig_h settings = nullptr;
    daq_config_new(&config);
    daq_config_set_snaplen(config, 1518);
    daq_config_set_timeout(config, 1000);
    daq_module_config_new(&settings, module);
    daq_module_config_set_mode(settings, options.is_inline ? DAQ_MODE_INLINE : DAQ_MODE_PASSIVE);
    for (const auto &[key, value] : options.variables)
        daq_module_config_set_variable(settings, key.c_str(),
                                       value.empty() ? nullptr : value.c_str());
    daq_config_push_module_config(config, settings);

    DAQ_Instance_h instance = nullptr;
    std::array<char, 256> error{};
    const int result = daq_instance_instantiate(config, &instance, error.data(), error.size());
    daq_config_destroy(config);
    if (result != DAQ_SUCCESS)
        throw std::runtime_error(error.data());
    return {instance, daq_instance_destroy};
}

void print_flow(DAQ_Msg_h message) {
    const auto &flow = *static_cast<const DAQ_FlowStats_t *>(daq_msg_get_hdr(message));
    std::array<char, INET6_ADDRSTRLEN> client{};
    inet_ntop(AF_INET6, flow.initiator_ip, client.data(), client.size());
    fmt::print(R"({{"event":"{}","client":"{}","ports":[{},{}],"packets":[{},{}]}})"
               "\n",
               daq_msg_get_type(message) == DAQ_MSG_TYPE_SOF ? "start" : "end", client.data(),
               ntohs(flow.initiator_port), ntohs(flow.responder_port), flow.initiator_pkts,
               flow.responder_pkts);
}

std::string metadata_of(DAQ_Msg_h message) {
    const auto *decoded = static_cast<const DAQ_PktDecodeData_t *>(
        daq_msg_get_meta(message, DAQ_PKT_META_DECODE_DATA));
    const uint32_t flags = daq_msg_get_pkthdr(message)->flags;
    std::string text = fmt::format(
        R"("new":{},"reverse":{},"checked":{})", (flags & DAQ_PKT_FLAG_NEW_FLOW) != 0,
        (flags & DAQ_PKT_FLAG_REV_FLOW) != 0, decoded && decoded->flags.bits.l4_checksum);
    if (decoded)
        text += fmt::format(R"(,"offsets":[{},{},{}])", decoded->l3_offset, decoded->l4_offset,
                            decoded->payload_offset);
    return text;
}

DAQ_Verdict analyse(const Options &options, DAQ_Instance_h instance, DAQ_Msg_h message) {
    if (daq_msg_get_type(message) != DAQ_MSG_TYPE_PACKET) {
        if (options.print)
            print_flow(message);
        return DAQ_VERDICT_PASS;
    }
    uint8_t *frame = daq_msg_get_data(message);
    uint32_t &size = const_cast<DAQ_Msg_t *>(message)->data_len;
    if (options.print)
        print_packet(*daq_msg_get_pkthdr(message), frame, size, metadata_of(message));
    return static_cast<DAQ_Verdict>(
        apply_rules(options, daq_msg_get_pkthdr(message)->ts, frame, size, [&](bool reverse) {
            if (daq_instance_inject_relative(instance, message, frame, size, reverse) !=
                DAQ_SUCCESS)
                std::fprintf(stderr, "%s\n", daq_instance_get_error(instance));
        }));
}

} // namespace

void run(const Options &options) {
    const Instance owner = instantiate(options);
    DAQ_Instance_h instance = owner.get();
    const auto check = [&](bool success) {
        if (!success)
            throw std::runtime_error(daq_instance_get_error(instance));
    };
    if (!options.filter.empty())
        check(daq_instance_set_filter(instance, options.filter.c_str()) == DAQ_SUCCESS);
    fork_if_asked(options);
    check(daq_instance_start(instance) == DAQ_SUCCESS);
    drop_privileges_if_asked(options);

    std::array<DAQ_Msg_h, 64> batch{};
    std::array<DAQ_Verdict, batch.size()> verdicts{};
    uint64_t left = options.count == 0 ? UINT64_MAX : options.count;
    for (DAQ_RecvStatus status = DAQ_RSTAT_OK;
         !stop_requested && left != 0 && status != DAQ_RSTAT_EOF;) {
        unsigned count = daq_instance_msg_receive(instance, std::min<uint64_t>(left, batch.size()),
                                                  batch.data(), &status);
        check(status != DAQ_RSTAT_ERROR);
        left -= count;
        for (unsigned i = 0; i < count; ++i)
            verdicts[i] = analyse(options, instance, batch[i]);
        // libdaq allows verdicts in any order, so test the module with the reverse order.
        while (count-- > 0)
            daq_instance_msg_finalize(instance, batch[count], verdicts[count]);
    }

    check(daq_instance_stop(instance) == DAQ_SUCCESS);
    DAQ_Stats_t stats{};
    check(daq_instance_get_stats(instance, &stats) == DAQ_SUCCESS);
    print_stats(stats);
}

} // namespace weir::client
