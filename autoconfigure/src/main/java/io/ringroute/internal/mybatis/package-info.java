/** Keeps MyBatis's caches and deferred work in the right scope. Its statements are routed as any plain SQL is. */
@NullMarked
package io.ringroute.internal.mybatis;

import org.jspecify.annotations.NullMarked;
