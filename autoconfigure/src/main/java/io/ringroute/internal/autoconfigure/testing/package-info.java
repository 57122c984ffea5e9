/** Support for the application's own tests: scopes, slices and embedded shards. */
@NullMarked
package io.ringroute.internal.autoconfigure.testing;

import org.jspecify.annotations.NullMarked;
