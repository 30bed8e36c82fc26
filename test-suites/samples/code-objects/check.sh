#!/bin/sh
# Prints a JUnit report, as any harness of your own can.

# loads OBJECT GPU: an object that names no xnack mode loads in either.
loads() {
    if [ "$1" = "$2" ] || [ "$1" = "${2%%:*}" ]; then echo yes; else echo no; fi
}

status=0
check() {
    printf '  <testcase classname="loading" name="%s">' "$1"
    if [ "$(loads "$2" "$3")" != "$4" ]; then
        printf '<failure message="%s on %s: expected %s"/>' "$2" "$3" "$4"
        status=1
    fi
    echo '</testcase>'
}

echo '<testsuite name="code-objects">'
check same_target gfx942 gfx942 yes
check other_target gfx90a gfx942 no
check any_xnack_mode gfx90a gfx90a:xnack+ yes
check wrong_xnack_mode gfx90a:xnack- gfx90a:xnack+ no
echo '</testsuite>'
exit "$status"
