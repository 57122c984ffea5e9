/** Wires the web filters that open each request's scope. */
@NullMarked
package io.ringroute.internal.autoconfigure.tenant;

import org.jspecify.annotations.NullMarked;
