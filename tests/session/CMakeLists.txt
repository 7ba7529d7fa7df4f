add_suite(session SOURCES
  session_test.cpp
  LIBRARIES clearslice_session)
