#include "proto/tls/handshake.hh"

#include <algorithm>

namespace weir::proto {

void TlsHandshake::on_hello(const TlsHello &hello) {
    TlsSummary &known = change_summary();
    const std::vector<std::string_view> alpns = hello.alpns();
    if (hello.of_client) {
        known.client_version = logged_version(hello);
        known.server_name = hello.server_name;
        known.client_alpns.assign(alpns.begin(), alpns.end());
        known.ja3_text = hello.ja3_text();
        known.ja4 = hello.ja4();
        known.offered_session = hello.session_id.text();
        known.offers_ticket = !hello.session_ticket.empty();
    } else {
        known.version = logged_version(hello);
        known.cipher = hello.ciphers.empty() ? 0 : hello.ciphers.be16(0);
        known.alpn = alpns.empty() ? "" : alpns.front();
        known.ja3s_text = hello.ja3_text();
        // A server of TLS 1.3 repeats the session ID in any case.
        known.is_resumed = !hides_certificates(known.version) && !hello.session_id.empty() &&
                           hello.session_id.text() == known.offered_session;
    }
    if (!hello.random.empty())
        std::copy(hello.random.begin(), hello.random.end(),
                  known.end(hello.of_client).random.emplace().begin());
    raise(hello.of_client ? tls_event::client_hello : tls_event::server_hello, hello.of_client);
    raise_state(hello.of_client ? tls_state::client_hello : tls_state::server_hello,
                hello.of_client);
}

void TlsHandshake::on_certificates(const CertificateChain &chain, bool of_client) {
    TlsSummary &known = change_summary();
    known.is_resumed = known.offers_ticket = false;
    known.end(of_client).chain_length = chain.size();
    if (std::optional<Certificate> own = Certificate::parse(chain.front()))
        known.end(of_client).certificate = std::make_shared<const Certificate>(std::move(*own));

    const uint32_t event =
        of_client ? tls_event::client_certificate : tls_event::server_certificate;
    if (TlsDetail *detail = detail_for(event, of_client)) {
        for (const Bytes certificate : chain)
            detail->chain.push_back(_context.arena().copy(certificate));
        _context.raise(event, *detail);
    }
}

void TlsHandshake::on_key_exchange(bool of_client) {
    change_summary().offers_ticket = false; // the server has turned any ticket down
    raise_state(of_client ? tls_state::client_keyx : tls_state::server_keyx, of_client);
}

void TlsHandshake::on_encrypted() {
    TlsSummary &known = change_summary();
    known.encrypted = true;
    known.is_resumed |=
        known.offers_ticket && known.version != 0 && !hides_certificates(known.version);
    end();
    raise(tls_event::encrypted, false);
}

void TlsHandshake::end() {
    TlsDetail *known = _summaries.find(_summary);
    if (!known || (known->summary.client_version == 0 && known->summary.version == 0))
        return;
    known->summary.former_protocol = _context.former_app_proto();
    raise(tls_event::handshake, false);
}

TlsSummary &TlsHandshake::change_summary() {
    TlsDetail &known = _summaries.change(_summary, _context);
    known.time = _context.event().time;
    return known.summary;
}

TlsDetail *TlsHandshake::detail_for(uint32_t event, bool of_client) {
    if (!_context.wanted(event))
        return nullptr;
    auto &detail = _context.arena().make<TlsDetail>(*_summaries.find(_summary));
    detail.of_client = of_client;
    detail.versions_seen = _records ? _records->versions_seen() : 0;
    return &detail;
}

void TlsHandshake::raise(uint32_t event, bool of_client) {
    if (TlsDetail *detail = detail_for(event, of_client))
        _context.raise(event, *detail);
}

void TlsHandshake::raise_state(uint8_t state, bool of_client) {
    const uint32_t event = of_client ? tls_event::client_state : tls_event::server_state;
    if (TlsDetail *detail = _records ? detail_for(event, of_client) : nullptr) {
        detail->states = state;
        _context.raise(event, *detail);
    }
}

} // namespace weir::proto
