# Programs and libraries that the tests measure. No builtins, so that every call is really made.
SUBJECTS := $(BUILD)/tests/subjects
$(call flags,tests/tools/programs/%,-fno-builtin -fPIC)
$(call flags,tests/tools/programs/operators.cpp,-fsized-deallocation)
SUBJECT_OBJECT := $(call objects,tests/tools/programs/subject.c)
FORWARDER_OBJECT := $(call objects,tests/tools/programs/forwarder.c)
SUBJECT_FILES := $(addprefix $(SUBJECTS)/,plain static own-malloc with-jemalloc operators \
	libforwarder.so)
$(SUBJECTS)/plain $(SUBJECTS)/static $(SUBJECTS)/with-jemalloc: $(SUBJECT_OBJECT)
$(SUBJECTS)/own-malloc: $(SUBJECT_OBJECT) $(FORWARDER_OBJECT)
$(SUBJECTS)/libforwarder.so: $(FORWARDER_OBJECT)
$(SUBJECTS)/operators: $(call objects,tests/tools/programs/operators.cpp)
$(SUBJECTS)/static: private LOCAL_LIBS := -static
$(SUBJECTS)/with-jemalloc: private LOCAL_LIBS := -l:libjemalloc.so.2
$(SUBJECTS)/libforwarder.so: private LOCAL_LIBS := -shared
$(SUBJECTS)/operators: private LOCAL_LIBS := -lstdc++
$(SUBJECT_FILES):
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ $(LOCAL_LIBS) -o $@

$(call suite,tools,$(wildcard tests/tools/*.c))
$(BUILD)/tests/tools: $(COMPARISON_OBJECTS) $(call objects,tools/meter/shadow.c) $(BUILD)/libbinned.a
$(BUILD)/tests/tools: private LOCAL_LIBS := -ljansson $(COMPARISON_LIBS)
TEST_NEEDS += $(SUBJECT_FILES) $(EMPTY_LIBRARY)

include $(wildcard tests/tools/*/build.mk)
