// FastClick only. One of its flow tables; the benchmark puts the class's name in place of TABLE.
require(package "weir");

FromCapture($IN, STOP true, QUIET true)
  -> MarkIPHeader(14)
  -> table :: TABLE(CAPACITY $CAPACITY, TIMEOUT 0, VERBOSE 0)
  -> passed :: Counter
  -> Discard;

DriverManager(pause, print "packets $(passed.count)", print "directions $(table.count)");
