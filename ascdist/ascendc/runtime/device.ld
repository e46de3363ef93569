/* The chip runs no initialisers. Without them, the linker also drops the host code that they refer to. */
SECTIONS { /DISCARD/ : { *(.init_array .init_array.* .fini_array .fini_array.* .preinit_array) } } INSERT BEFORE .text;
