architecture = host_machine.cpu_family()
unwind_sources = files(
  'build_id.c', 'callers.c', 'elf_file.c', 'frozen.c', 'kernel.c', 'library_names.c', 'module.c', 'modules.c',
  'native.c', 'signing.c', 'symbol_files.c', 'symbol_names.c', 'symbol_table.c', 'symbols.c', 'top_frame.c', 'walker.c',
  f'lookahead_@architecture@.c', f'top_frame_@architecture@.c',
)
unwind_libraries = [
  dependency('libunwind-generic', include_type: 'system'),
  dependency('liblzma', include_type: 'system'),
  compiler.find_library('iberty', has_headers: 'libiberty/demangle.h'),
]
if architecture == 'x86_64'
  unwind_libraries += compiler.find_library('Zydis', has_headers: 'Zydis/Zydis.h')
endif
