#include "proto/tls/filter.hh"

#include "proto/picked_up.hh"

namespace weir::proto {

size_t TlsSummary::footprint() const {
    size_t size = client_alpns.capacity() * sizeof(std::string);
    for (const std::string *text : {&server_name, &ja3_text, &ja3s_text, &ja4, &alpn, &certificate})
        size += text->capacity();
    for (const std::string &name : client_alpns)
        size += name.capacity();
    return size;
}

std::vector<std::string> TlsFilter::branches() {
    return {"client_hello", "server_hello", "handshake", "encrypted"};
}

std::vector<std::string> TlsFilter::fields() {
    return {"sni",    "client_version", "ja3",  "ja4",      "version",
            "cipher", "alpn",           "ja3s", "encrypted"};
}

void TlsFilter::handle(const Event &event, Control &control) {
    TlsFlow &flow = enter(event, control);
    _details.recall();
    const bool was_recognised = flow.recognised();
    if (event.kind == EventKind::data)
        parser().feed(flow, event.direction, event.chunk, *this, picked_up(event));
    else if (TlsSummary *known = find_summary(event.slot); known && !known->encrypted)
        end_handshake(*known);
    leave(flow.recognised() && !was_recognised ? "tls" : "", flow.finished());
}

void TlsFilter::describe(uint32_t slot, Fields &fields) const {
    const TlsSummary *known = find_summary(slot);
    if (!known)
        return;
    if (known->client_version != 0) {
        fields.text("sni", known->server_name);
        fields.text("client_version", tls_version_name(known->client_version));
        fields.text("ja3", ja3_hash(known->ja3_text));
        fields.text("ja4", known->ja4);
    }
    if (known->version != 0) {
        fields.text("version", tls_version_name(known->version));
        fields.number("cipher", known->cipher);
        fields.text("alpn", known->alpn);
        fields.text("ja3s", ja3_hash(known->ja3s_text));
    }
    fields.flag("encrypted", known->encrypted);
}

void TlsFilter::on_hello(const TlsHello &hello) {
    TlsSummary &known = summary();
    const std::vector<std::string_view> alpns = hello.alpns();
    if (hello.of_client) {
        known.client_version = hello.version();
        known.server_name = hello.server_name;
        known.client_alpns.assign(alpns.begin(), alpns.end());
        known.ja3_text = hello.ja3_text();
        known.ja4 = hello.ja4();
    } else {
        known.version = hello.version();
        known.cipher = hello.ciphers.be16(0);
        known.alpn = alpns.empty() ? "" : alpns.front();
        known.ja3s_text = hello.ja3_text();
    }
    raise_with(hello.of_client ? client_hello : server_hello, known);
}

void TlsFilter::on_certificate(Bytes certificate) {
    if (wanted(handshake))
        summary().certificate = certificate.text();
}

void TlsFilter::on_encrypted() {
    TlsSummary &known = summary();
    known.encrypted = true;
    end_handshake(known);
    raise_with(encrypted, known);
}

// A subscriber to a hello may be there to stop what it finds.
void TlsFilter::on_uninspected(Anomaly anomaly) {
    report(anomaly, wanted(client_hello) || wanted(server_hello));
}

void TlsFilter::raise_with(Branch branch, const TlsSummary &known) {
    if (!wanted(branch))
        return;
    TlsDetail &detail = _details.next();
    detail.summary = known;
    raise(branch, detail);
}

void TlsFilter::end_handshake(TlsSummary &known) {
    if (known.client_version != 0 || known.version != 0)
        raise_with(handshake, known);
    std::string().swap(known.certificate);
}

} // namespace weir::proto
