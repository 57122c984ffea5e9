/** Turns a request into a plan: its shards, what each is sent, and how the answers merge. */
@NullMarked
package io.ringroute.internal.mongodb.plan;

import org.jspecify.annotations.NullMarked;
