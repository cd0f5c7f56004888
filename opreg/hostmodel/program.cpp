// Linked into every program with --wrap=main, so that a kernel's fault shows even where the program ignores statuses.
extern "C" {

int __real_main(int argc, char** argv, char** environment);
int opregHostRunMain(int (*main)(int, char**, char**), int argc, char** argv, char** environment);

int __wrap_main(int argc, char** argv, char** environment) { return opregHostRunMain(__real_main, argc, argv, environment); }
}
