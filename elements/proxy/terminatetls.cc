#include <click/config.h>
#include "terminatetls.hh"
#include <click/confparse.hh>
#include <unistd.h>
CLICK_DECLS

using weir::host::to_std;

int TerminateTLS::configure(Vector<String> &conf, ErrorHandler *errh) {
    String certificate;
    String key;
    Vector<String> further;
    bool is_optional = false;
    if (Args(conf, this, errh)
            .read_mp("CERT", certificate)
            .read_p("KEY", key)
            .read_all("ALSO", AnyArg(), further)
            .read("OPTIONAL", is_optional)
            .complete() < 0)
        return -1;
    if (certificate.empty())
        return is_optional && key.empty() && further.empty() ? 0 : errh->error("CERT is empty");
    _credentials.push_back({to_std(certificate), to_std(key)});
    for (const String &pair : further) {
        Vector<String> files;
        cp_spacevec(pair, files);
        if (files.empty() || files.size() > 2)
            return errh->error("ALSO takes a certificate file and a key file");
        _credentials.push_back({to_std(cp_unquote(files[0])), to_std(cp_unquote(files.back()))});
    }
    _server = std::make_shared<SharedServer>();
    return weir::host::guarded(errh, [&] { reload()(); });
}

int TerminateTLS::initialize(ErrorHandler *errh) {
    for (const weir::proxy::Credential &credential : _credentials)
        for (const std::string &path : {credential.certificate_chain, credential.key})
            if (!path.empty() && access(path.c_str(), R_OK) != 0)
                click_chatter("%s: without its privileges the proxy cannot read %s, so renew the "
                              "certificate by HANDOVER, or let its user read the file",
                              name().c_str(), path.c_str());
    return ProxyElement::initialize(errh);
}

std::function<void()> TerminateTLS::reload() {
    if (!_server)
        return {};
    return [this, fresh = std::make_shared<weir::proxy::TlsServer>(_credentials)] {
        _server->set(fresh);
    };
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(TerminateTLS)
