/** The key or shard that the running work is limited to. */
@NullMarked
package io.ringroute.internal.scope;

import org.jspecify.annotations.NullMarked;
