#ifndef SUPPORT_TEST_MACROS_HPP
#error "This header needs the checkout's own library."
#endif
