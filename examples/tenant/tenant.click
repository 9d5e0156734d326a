// A balancer that asks a directory service which server has each tenant. Run `make` first.
//   weir tenant.click LISTEN=127.0.0.1:8080 DIRECTORY=127.0.0.1:9000
//     BACKENDS="127.0.0.1:9001 127.0.0.1:9002"
// The directory gets `GET /tenant` with the client's Host, and answers with one of BACKENDS, or 404.
require(package "weir");

FromClients($LISTEN) -> FrameHTTP -> RunModule(./tenant.so, ARGUMENT directory) -> ToServers(web);

directory :: ServerPool("$DIRECTORY");
web :: ServerPool("$BACKENDS");
