// Balances the requests of a line-based protocol, and not only its connections. Run `make` first.
//   weir lines.click LISTEN=127.0.0.1:7000 BACKENDS="127.0.0.1:7001 127.0.0.1:7002"
require(package "weir");

FromClients($LISTEN) -> RunModule(./lines.so) -> ToServers(stores);

stores :: ServerPool("$BACKENDS");
