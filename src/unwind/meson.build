architecture = host_machine.cpu_family()
unwind_sources = files(
  'callers.c', 'frozen.c', 'kernel.c', 'modules.c', 'native.c', 'signing.c', 'symbols.c', 'top_frame.c', 'walker.c',
  f'lookahead_@architecture@.c', f'top_frame_@architecture@.c',
)
unwind_libraries = [dependency('libunwind-generic', include_type: 'system')]
if architecture == 'x86_64'
  unwind_libraries += compiler.find_library('Zydis', has_headers: 'Zydis/Zydis.h')
endif
