// Reads no traffic, and prints how much of a rule set Weir honours.
//   scripts/run conf/snort-check.click RULES=snort.conf [STRICT=true]
// With STRICT, the exit status says whether that is all of it.
require(package "weir");
define($STRICT false);

Idle -> FlowClassifier(QUIET true) -> TCPReassembler -> all :: EventDispatcher -> Discard;
ids :: SnortRules(all.data, RULES "$RULES", STRICT $STRICT, CHECK true, QUIET true);
DriverManager(print ids.coverage, stop);
