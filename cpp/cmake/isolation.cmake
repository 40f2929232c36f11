# Keeps the library's insides apart from the program that links it.

# The linker keeps one copy of each template instance. A program's own Eigen, of another version or
# alignment, would replace ours, so ours lives in a namespace of another name.
target_compile_definitions(centroda PRIVATE Eigen=centroda_eigen)
