#include "proto/ftp/transfers.hh"

#include "base/ascii.hh"
#include "base/text_file.hh"

namespace weir::proto {
namespace {

namespace ftp_code {
constexpr unsigned first_final = 200;
constexpr unsigned file_status = 213;
constexpr unsigned passive = 227;
constexpr unsigned extended_passive = 229;
constexpr unsigned first_refusal = 400;
} // namespace ftp_code

std::optional<uint16_t> passive_port(unsigned code, std::string_view text) {
    if (code == ftp_code::extended_passive) {
        ascii::take_until(text, '(');
        return ftp_extended_port(text);
    }
    const auto named = code == ftp_code::passive ? FtpHostPort::find(text) : std::nullopt;
    return named ? std::optional(named->port) : std::nullopt;
}

bool is_client_of(const Flow &flow, const FtpHostPort &named) {
    return flow.key.ip_version == 4 &&
           std::equal(named.address.begin(), named.address.end(), flow.source(to_server).begin());
}

} // namespace

FtpIntent FtpTransfers::on_command(FtpDetail &command, ParserContext &context) {
    if (command.verb->starts_transfer())
        return request_transfer(command, context);
    const FtpVerb::Role role = command.verb->role;
    if (role == FtpVerb::passive) {
        _port.reset();
        _direction = to_server;
        begin_transfer(context);
        return {_next};
    }
    if (role == FtpVerb::restart)
        _start = number_in<uint64_t>(command.argument).value_or(0);
    else if (role == FtpVerb::extended_port)
        command.port = ftp_extended_port(command.argument);
    if (const auto named =
            role == FtpVerb::port ? FtpHostPort::find(command.argument) : std::nullopt) {
        command.port = named->port;
        command.is_bounce = !is_client_of(*context.event().flow, *named);
    }
    if (command.port) {
        _port = command.port;
        _direction = to_client;
        begin_transfer(context);
        expect(_next, context);
    }
    return {};
}

// Without a new port, the last one is used again. At first that is the client's own.
FtpIntent FtpTransfers::request_transfer(const FtpDetail &command, ParserContext &context) {
    if (!_next || _next->is_accepted) {
        begin_transfer(context);
        expect(_next, context);
    }
    const FtpIntent intent{_next, std::exchange(_start, 0)};
    if (!_next->verb)
        describe(intent, command);
    return intent;
}

void FtpTransfers::on_reply(FtpDetail &command, const FtpIntent &intent, unsigned code,
                            std::string_view text, ParserContext &context) {
    const FtpVerb::Role role = command.verb ? command.verb->role : FtpVerb::plain;
    const bool is_refused = code >= ftp_code::first_refusal;
    if (const std::optional<uint16_t> port = passive_port(code, text)) {
        command.port = _port = port;
        _direction = to_server;
        if (role != FtpVerb::passive)
            begin_transfer(context);
        expect(role == FtpVerb::passive ? intent.transfer : _next, context);
    } else if (role >= FtpVerb::download) {
        // Of several commands for one data connection, the one that the server accepts counts.
        if (code < ftp_code::first_final) {
            describe(intent, command);
            intent.transfer->is_accepted = true;
        } else if (is_refused && !intent.transfer->is_accepted) {
            intent.transfer->verb = nullptr;
        }
    } else if (role == FtpVerb::size) {
        _sized_name = command.argument;
        _size = code == ftp_code::file_status ? number_in<uint64_t>(text) : std::nullopt;
    } else if (role == FtpVerb::restart && is_refused) {
        _start = 0;
    } else if (role == FtpVerb::type && !is_refused) {
        _is_binary = ascii::same(command.argument, "I");
    } else if (role == FtpVerb::mode && !is_refused) {
        _is_encoded = !ascii::same(command.argument, "S");
    }
}

void FtpTransfers::describe(const FtpIntent &intent, const FtpDetail &command) const {
    FtpTransfer &transfer = *intent.transfer;
    transfer.verb = command.verb;
    transfer.filename = command.argument;
    transfer.start = intent.start;
    transfer.is_encoded = _is_encoded;
    // In a transfer of text, line breaks change the size.
    const bool is_sized =
        command.verb->role == FtpVerb::download && _is_binary && command.argument == _sized_name;
    transfer.size = is_sized ? _size : std::nullopt;
}

void FtpTransfers::begin_transfer(ParserContext &context) {
    _next = std::make_shared<FtpTransfer>();
    _next->tx_id = 0;
    _next->parent_id = context.flow_id();
}

void FtpTransfers::expect(const std::shared_ptr<FtpTransfer> &transfer,
                          ParserContext &context) const {
    transfer->is_passive = _direction == to_server;
    transfer->port = _port.value_or(context.event().flow->source_port(to_server));
    if (_port || !transfer->is_passive)
        context.expect({"ftp_data", _direction, transfer->port, transfer});
}

} // namespace weir::proto
