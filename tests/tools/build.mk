include $(wildcard tests/tools/*/build.mk)
