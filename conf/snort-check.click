// Reads no traffic, and prints how much of a rule set Weir honours.
//   scripts/run conf/snort-check.click RULES=snort.conf [STRICT=true]
//     [DIALECT=snort2|snort3|suricata] [HOME_NET=10.0.0.0/8]
// With STRICT, the exit status says whether that is all of it.
require(package "weir");
define($STRICT false, $DIALECT, $HOME_NET);

Idle -> FlowClassifier(QUIET true) -> TCPReassembler -> all :: EventDispatcher -> Discard;
ids :: SnortRules(all.data, RULES "$RULES", DIALECT "$DIALECT", HOME_NET "$HOME_NET",
                  STRICT $STRICT, CHECK true, QUIET true);
DriverManager(print ids.coverage, stop);
