/** Shows how load and data are spread over keys and shards, and judges candidate keys. */
@NullMarked
package io.ringroute.internal.insight;

import org.jspecify.annotations.NullMarked;
