// The dpdkring module for DAQ 3, which Snort 3 loads. Each packet thread takes a slot of its own.
#include <daq_dlt.h>
#include <daq_module_api.h>

#include "daq3_message.hh"

namespace weir::io::snort {
namespace {

DAQ_BaseAPI_t base;

constexpr std::array<DAQ_VariableDesc_t, 3> variables{{
    {"socket", "The path of ToSnort's socket", DAQ_VAR_DESC_REQUIRES_ARGUMENT},
    {"once", "Stop when the graph does", DAQ_VAR_DESC_FORBIDS_ARGUMENT},
    {"child", "Set by a ToSnort that starts Snort itself", DAQ_VAR_DESC_REQUIRES_ARGUMENT},
}};

struct Instance {
    Instance(Settings settings, DAQ_ModuleInstance_h owner, int snaplen, unsigned pool_size)
        : consumer(std::move(settings)), owner(owner), snaplen(snaplen), pool(pool_size) {
        for (Daq3Message &entry : pool) {
            entry.message.owner = owner;
            entry.message.priv = &entry;
            unused.push_back(&entry);
        }
    }

    DAQ_RecvStatus receive(unsigned limit, const DAQ_Msg_t **messages, unsigned &count);

    Consumer consumer;
    DAQ_ModuleInstance_h owner;
    int snaplen;
    std::vector<Daq3Message> pool;
    std::vector<Daq3Message *> unused;
    std::vector<Daq3Message *> latest_batch;
    std::array<uint64_t, MAX_DAQ_VERDICT> verdicts{};
};

DAQ_RecvStatus Instance::receive(unsigned limit, const DAQ_Msg_t **messages, unsigned &count) {
    // Snort finishes a batch before it asks for the next, so it is holding whatever is left.
    for (Daq3Message *entry : latest_batch)
        if (std::exchange(entry->is_fresh, false))
            consumer.hold(entry->delivery);
    latest_batch.clear();
    consumer.flush();

    while (count < limit) {
        if (consumer.take_interrupt())
            return DAQ_RSTAT_INTERRUPTED;
        if (unused.empty())
            return DAQ_RSTAT_NOBUF;
        if (Daq3Message &entry = *unused.back(); consumer.next(entry.delivery)) {
            unused.pop_back();
            entry.describe();
            entry.is_fresh = true;
            latest_batch.push_back(&entry);
            messages[count++] = &entry.message;
            continue;
        }
        if (count != 0)
            return DAQ_RSTAT_WOULD_BLOCK;
        switch (consumer.wait()) {
        case Consumer::Status::ready:
            break;
        case Consumer::Status::timeout:
            return DAQ_RSTAT_TIMEOUT;
        case Consumer::Status::interrupted:
            return DAQ_RSTAT_INTERRUPTED;
        case Consumer::Status::finished:
            return DAQ_RSTAT_EOF;
        }
    }
    return DAQ_RSTAT_OK;
}

Instance &self(void *handle) {
    return *static_cast<Instance *>(handle);
}

Daq3Message &entry_of(const DAQ_Msg_t *message) {
    return *static_cast<Daq3Message *>(message->priv);
}

/// No exception may reach Snort.
template <typename Step>
int guarded(DAQ_ModuleInstance_h owner, Step step) {
    try {
        step();
        return DAQ_SUCCESS;
    } catch (const std::exception &failure) {
        base.set_errbuf(owner, "dpdkring: %s", failure.what());
        return DAQ_ERROR;
    }
}

int load(const DAQ_BaseAPI_t *api) {
    if (api->api_version != DAQ_BASE_API_VERSION || api->api_size != sizeof base)
        return DAQ_ERROR;
    base = *api;
    return DAQ_SUCCESS;
}

int instantiate(DAQ_ModuleConfig_h config, DAQ_ModuleInstance_h owner, void **handle) {
    return guarded(owner, [&] {
        Settings settings;
        settings.is_inline = base.config_get_mode(config) == DAQ_MODE_INLINE;
        settings.wants_flow_notes = true;
        settings.timeout = base.config_get_timeout(config) * millisecond;
        const char *key = nullptr;
        const char *value = nullptr;
        for (base.config_first_variable(config, &key, &value); key;
             base.config_next_variable(config, &key, &value))
            settings.set(key, value);
        const unsigned pool_size = base.config_get_msg_pool_size(config);
        *handle = new Instance(std::move(settings), owner, base.config_get_snaplen(config),
                               pool_size != 0 ? pool_size : window);
    });
}

int set_filter(void *handle, const char *expression) {
    return guarded(self(handle).owner, [&] { self(handle).consumer.set_filter(expression); });
}

int start(void *handle) {
    return guarded(self(handle).owner, [&] { self(handle).consumer.start(); });
}

int inject_relative(void *handle, const DAQ_Msg_t *cause, const uint8_t *frame, uint32_t size,
                    int reverse) {
    return guarded(self(handle).owner, [&] {
        if (cause->type != DAQ_MSG_TYPE_PACKET)
            throw std::invalid_argument("only a packet can cause an injection");
        self(handle).consumer.inject(entry_of(cause).delivery, {frame, size}, reverse != 0);
    });
}

int interrupt(void *handle) {
    self(handle).consumer.interrupt();
    return DAQ_SUCCESS;
}

int stop(void *handle) {
    self(handle).consumer.stop();
    return DAQ_SUCCESS;
}

int get_stats(void *handle, DAQ_Stats_t *stats) {
    const Instance &instance = self(handle);
    *stats = {};
    write_stats(instance.consumer.stats(), *stats);
    stats->packets_outstanding = instance.pool.size() - instance.unused.size();
    std::copy(instance.verdicts.begin(), instance.verdicts.end(), stats->verdicts);
    return DAQ_SUCCESS;
}

void reset_stats(void *handle) {
    self(handle).verdicts.fill(0);
    self(handle).consumer.reset_stats();
}

uint32_t get_capabilities(void *) {
    return DAQ_CAPA_BLOCK | DAQ_CAPA_REPLACE | DAQ_CAPA_INJECT | DAQ_CAPA_WHITELIST |
           DAQ_CAPA_BLACKLIST | DAQ_CAPA_INTERRUPT | DAQ_CAPA_BPF;
}

unsigned msg_receive(void *handle, unsigned limit, const DAQ_Msg_t **messages,
                     DAQ_RecvStatus *status) {
    unsigned count = 0;
    *status = DAQ_RSTAT_ERROR;
    guarded(self(handle).owner, [&] { *status = self(handle).receive(limit, messages, count); });
    return count;
}

int msg_finalize(void *handle, const DAQ_Msg_t *message, DAQ_Verdict verdict) {
    Instance &instance = self(handle);
    Daq3Message &entry = entry_of(message);
    if (entry.delivery.is_note())
        verdict = DAQ_VERDICT_PASS;
    else if (verdict < MAX_DAQ_VERDICT)
        ++instance.verdicts[verdict];
    instance.consumer.judge(entry.delivery, verdict_from_daq(verdict), message->data_len);
    entry.is_fresh = false;
    instance.unused.push_back(&entry);
    if (instance.unused.size() == instance.pool.size())
        instance.consumer.flush();
    return DAQ_SUCCESS;
}

int get_msg_pool_info(void *handle, DAQ_MsgPoolInfo_t *info) {
    info->size = self(handle).pool.size();
    info->available = self(handle).unused.size();
    info->mem_size = info->size * sizeof(Daq3Message);
    return DAQ_SUCCESS;
}

constexpr DAQ_ModuleAPI_t describe() {
    DAQ_ModuleAPI_t module{DAQ_MODULE_API_VERSION, sizeof module, protocol_version, "dpdkring",
                           DAQ_TYPE_INTF_CAPABLE | DAQ_TYPE_INLINE_CAPABLE |
                               DAQ_TYPE_MULTI_INSTANCE};
    module.load = load;
    module.unload = [] { return DAQ_SUCCESS; };
    module.get_variable_descs = [](const DAQ_VariableDesc_t **table) {
        *table = variables.data();
        return static_cast<int>(variables.size());
    };
    module.instantiate = instantiate;
    module.destroy = [](void *handle) { delete &self(handle); };
    module.set_filter = set_filter;
    module.start = start;
    module.inject_relative = inject_relative;
    module.interrupt = interrupt;
    module.stop = stop;
    module.get_stats = get_stats;
    module.reset_stats = reset_stats;
    module.get_snaplen = [](void *handle) { return self(handle).snaplen; };
    module.get_capabilities = get_capabilities;
    module.get_datalink_type = [](void *) { return DLT_EN10MB; };
    module.msg_receive = msg_receive;
    module.msg_finalize = msg_finalize;
    module.get_msg_pool_info = get_msg_pool_info;
    return module;
}

} // namespace
} // namespace weir::io::snort

extern "C" [[gnu::visibility("default")]] const DAQ_ModuleAPI_t DAQ_MODULE_DATA =
    weir::io::snort::describe();
