// FastClick only. Weir's flow table, with no TCP state.
require(package "weir");

FromCapture($IN, STOP true, QUIET true)
  -> flows :: FlowClassifier(QUIET true)
  -> passed :: Counter
  -> Discard;

DriverManager(pause, write flows.flush,
              print "packets $(passed.count)", print "flows $(flows.flows)");
