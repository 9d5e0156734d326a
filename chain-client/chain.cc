#include "chain.h"

#include <cerrno>

#include "io/snort/chain_reader.hh"
#include "io/snort/posix.hh"
#include "weir/flow.hh"

namespace snort = weir::io::snort;

struct weir_chain {
    explicit weir_chain(const snort::Settings &settings) : reader(settings) {}

    weir_result describe(const snort::Delivery &delivery, weir_message &message);

    snort::ChainReader reader;
    std::array<char, sizeof(snort::Label::application) + 1> application{};
    std::string error;
};

weir_result weir_chain::describe(const snort::Delivery &delivery, weir_message &message) {
    const snort::Descriptor &descriptor = delivery.descriptor;
    const snort::Label &label = reader.label();
    std::copy(label.application.begin(), label.application.end(), application.begin());
    message = {};
    message.time = descriptor.time;
    message.flow_id = label.flow_id;
    message.flow_number = descriptor.flow;
    message.application = application.data();
    if (delivery.is_note()) {
        message.reason = name_of(delivery.end_reason()).data();
        return WEIR_FLOW_END;
    }
    message.frame = delivery.bytes;
    message.length = descriptor.length;
    message.wire_length = descriptor.wire_length;
    message.paint = label.paint;
    message.flags = delivery.has(snort::flag::from_server) * WEIR_FROM_SERVER |
                    delivery.has(snort::flag::new_flow) * WEIR_FIRST |
                    delivery.has(snort::flag::closes) * WEIR_LAST |
                    delivery.has(snort::flag::checked) * WEIR_CHECKED;
    return WEIR_PACKET;
}

weir_chain *weir_chain_open(const char *socket, unsigned options) {
    try {
        snort::Settings settings;
        settings.set("socket", socket);
        settings.is_inline = (options & WEIR_INLINE) != 0;
        settings.once = (options & WEIR_ONCE) != 0;
        return new weir_chain(settings);
    } catch (const std::bad_alloc &) {
        errno = ENOMEM;
    } catch (const std::exception &) {
        errno = EINVAL;
    }
    return nullptr;
}

weir_result weir_chain_receive(weir_chain *chain, weir_message *message, int timeout_ms) {
    using Status = snort::ChainReader::Status;
    try {
        for (weir::Time deadline = 0;;) {
            if (const snort::Delivery *delivery = chain->reader.next())
                return chain->describe(*delivery, *message);
            if (deadline == 0)
                deadline = timeout_ms < 0 ? weir::never
                                          : snort::steady_now() + timeout_ms * weir::millisecond;
            if (const Status status = chain->reader.wait(deadline); status != Status::ready)
                return status == Status::timeout ? WEIR_TIMEOUT : WEIR_GRAPH_END;
        }
    } catch (const std::exception &failure) {
        chain->error = failure.what();
        return WEIR_ERROR;
    }
}

void weir_chain_judge(weir_chain *chain, weir_verdict verdict, uint32_t length) {
    chain->reader.judge(verdict == WEIR_PASS      ? snort::Verdict::pass
                        : verdict == WEIR_REPLACE ? snort::Verdict::replace
                                                  : snort::Verdict::block,
                        length);
}

const char *weir_chain_error(const weir_chain *chain) {
    return chain->error.c_str();
}

void weir_chain_close(weir_chain *chain) {
    delete chain;
}
