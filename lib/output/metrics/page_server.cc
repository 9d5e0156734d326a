#include "output/metrics/page_server.hh"

#include <microhttpd.h>
#include <netinet/in.h>

#include <map>
#include <utility>

#include "output/sink/fault.hh"
#include "base/process/threads.hh"
#include "base/shared_library.hh"

namespace weir::output {
namespace {

struct Library : SharedLibrary {
    Library() : SharedLibrary("libmicrohttpd.so.12") {}
    WEIR_IMPORT(MHD_start_daemon);
    WEIR_IMPORT(MHD_quiesce_daemon);
    WEIR_IMPORT(MHD_stop_daemon);
    WEIR_IMPORT(MHD_create_response_from_buffer);
    WEIR_IMPORT(MHD_add_response_header);
    WEIR_IMPORT(MHD_queue_response);
    WEIR_IMPORT(MHD_destroy_response);
};

const Library &mhd() {
    static const Library library;
    return library;
}

MHD_Result reply(MHD_Connection *connection, unsigned status, std::string_view text) {
    MHD_Response *response = mhd().MHD_create_response_from_buffer(
        text.size(), const_cast<char *>(text.data()), MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    mhd().MHD_add_response_header(response, "Content-Type",
                                  "text/plain; version=0.0.4; charset=utf-8");
    const MHD_Result result = mhd().MHD_queue_response(connection, status, response);
    mhd().MHD_destroy_response(response);
    return result;
}

MHD_Result answer(void *server, MHD_Connection *connection, const char *path, const char *method,
                  const char * /*version*/, const char * /*body*/, size_t * /*size*/,
                  void ** /*state*/) {
    using namespace std::string_view_literals;
    if (method != "GET"sv && method != "HEAD"sv)
        return reply(connection, MHD_HTTP_NOT_IMPLEMENTED, "Only GET and HEAD are served.\n");
    if (path != "/metrics"sv)
        return reply(connection, MHD_HTTP_NOT_FOUND, "The metrics are at /metrics.\n");
    if (const auto page = static_cast<PageServer *>(server)->page())
        return reply(connection, MHD_HTTP_OK, *page);
    return reply(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "The graph is starting.\n");
}

File listen_at(const SocketAddress &endpoint) {
    File socket(
        ::socket(endpoint.address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const int on = 1;
    if (!socket || setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(socket.get(), endpoint.get(), endpoint.size) != 0 ||
        listen(socket.get(), SOMAXCONN) != 0)
        throw file_error("listen on", endpoint.name);
    return socket;
}

} // namespace

std::shared_ptr<PageServer> PageServer::at(const SocketAddress &endpoint, File inherited) {
    static std::map<std::string, std::weak_ptr<PageServer>> running;
    std::shared_ptr<PageServer> server = running[endpoint.name].lock();
    if (!server)
        running[endpoint.name] = server =
            std::make_shared<PageServer>(endpoint, std::move(inherited));
    return server;
}

PageServer::PageServer(const SocketAddress &endpoint, File inherited)
    : _name(endpoint.name), _socket(inherited ? std::move(inherited) : listen_at(endpoint)) {
    mhd();
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has loaded the library
PageServer::~PageServer() {
    if (_daemon)
        mhd().MHD_stop_daemon(_daemon);
}

/// Without MHD_USE_ITC, the daemon would stop by shutting the socket down, for every process.
void PageServer::start_accepting() {
    // A daemon that has returned its socket cannot accept again, so a new one takes its place.
    if (_returned_socket) {
        mhd().MHD_stop_daemon(std::exchange(_daemon, nullptr));
        _returned_socket = File();
    }
    if (_daemon)
        return;
    const SignalShield shield; // for the new thread
    _daemon = mhd().MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr, nullptr, answer, this,
        MHD_OPTION_LISTEN_SOCKET, dup(_socket.get()), MHD_OPTION_CONNECTION_LIMIT, max_connections,
        MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds, MHD_OPTION_END);
    if (!_daemon)
        throw file_error("serve on", _name);
}

void PageServer::stop_accepting() {
    if (_daemon && !_returned_socket)
        _returned_socket = File(mhd().MHD_quiesce_daemon(_daemon));
}

void PageServer::publish(std::string text) {
    auto page = std::make_shared<const std::string>(std::move(text));
    const std::lock_guard lock(_mutex);
    _page.swap(page);
}

std::shared_ptr<const std::string> PageServer::page() const {
    const std::lock_guard lock(_mutex);
    return _page;
}

uint16_t PageServer::port() const {
    sockaddr_in6 address{}; // the port is at the same place in IPv4's
    socklen_t size = sizeof address;
    getsockname(_socket.get(), reinterpret_cast<sockaddr *>(&address), &size);
    return ntohs(address.sin6_port);
}

} // namespace weir::output
