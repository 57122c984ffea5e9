/** What the live load and the advisor share, and what they need from a store. */
@NullMarked
package io.ringroute.internal.insight;

import org.jspecify.annotations.NullMarked;
