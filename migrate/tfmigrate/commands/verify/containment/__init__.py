"""Has the kernel keep a program from the real files and the network, and from outliving us."""
