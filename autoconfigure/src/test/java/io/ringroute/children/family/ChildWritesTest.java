package io.ringroute.children.family;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.children.family.Blog.Choice;
import io.ringroute.children.family.Blog.Comment;
import io.ringroute.children.family.Blog.Cover;
import io.ringroute.children.family.Blog.Face;
import io.ringroute.children.family.Blog.Photo;
import io.ringroute.children.family.Blog.Poll;
import io.ringroute.children.family.Blog.Post;
import io.ringroute.children.family.Blog.Vote;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.EntityManager;
import java.util.HashSet;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.hibernate.Hibernate;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** A child stays with the tenant that it was stored for, and where that tenant can see it. */
class ChildWritesTest {

    private static final String A = TestApp.keyOn(0, 0);
    private static final String NEIGHBOUR = TestApp.keyOn(0, 1);
    private static final String B = TestApp.keyOn(1, 0);
    private static final List<String> TABLES =
            List.of("vote", "comment", "choice", "poll", "photo_faces", "face", "photo", "post", "cover", "crop");

    private static List<SqlDatabase> shards;
    private static ConfigurableApplicationContext context;
    private static Partitions partitions;
    private static EntityManager entities;
    private static Blog.Posts posts;
    private static Blog.Comments comments;

    @BeforeAll
    static void start() {
        shards = List.of(SqlDatabase.h2(), SqlDatabase.h2());
        context = TestApp.of(Blog.class)
                .sqlShards(shards)
                .with(
                        "spring.jpa.hibernate.ddl-auto=update",
                        "spring.data.mongodb.repositories.type=none",
                        "logging.level.root=off")
                .start();
        partitions = context.getBean(Partitions.class);
        entities = context.getBean(EntityManager.class);
        posts = context.getBean(Blog.Posts.class);
        comments = context.getBean(Blog.Comments.class);
    }

    @AfterAll
    static void stop() {
        context.close();
    }

    /** Each tenant has a post whose id is the tenant's name. A's has children, and A has an empty post too. */
    @BeforeEach
    void fill() {
        shards.forEach(shard -> TABLES.forEach(table -> shard.direct().update("delete from " + table)));
        Post post = withChildren(post(A, A));
        Stream.of(post, post("second", A), post(NEIGHBOUR, NEIGHBOUR), post(B, B))
                .forEach(each -> write(() -> entities.persist(each)));
    }

    @ParameterizedTest
    @CsvSource({
        "persist, true", "persist, false", "merge, true", "merge, false", "add, true", "add, false",
        "addAndSave, true", "addAndSave, false", "addDetached, true", "addDetached, false", "childFirst, true",
                "childFirst, false"
    })
    void aCascadeReachesGrandchildren(String way, boolean scoped) {
        Runnable work = () -> write(() -> {
            switch (way) {
                case "persist" -> entities.persist(withChildren(post("new", B)));
                case "merge" -> posts.save(withChildren(post("new", B)));
                case "add" -> withChildren(managed(B));
                case "addAndSave" -> posts.save(withChildren(managed(B)));
                case "childFirst" -> {
                    Post post = withChildren(post("new", B));
                    entities.persist(post.cover);
                    entities.persist(post);
                }
                default -> posts.save(withChildren(post(B, B)));
            }
        });
        (scoped ? (Runnable) () -> partitions.run(B, work) : work).run();
        for (String child : List.of("Comment", "Vote", "Poll", "Choice", "Cover", "Crop", "Photo", "Face")) {
            assertThat(Stream.of(A, NEIGHBOUR, B).map(tenant -> count(tenant, child)))
                    .as(child)
                    .containsExactly(1L, 0L, 1L);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void aChildCannotGoToAnotherTenant(int shard) {
        String other = shard == 0 ? NEIGHBOUR : B;
        Post detached = posts.findById(other).orElseThrow();
        Comment comment = comments.findById("comment").orElseThrow();
        comment.post = detached;
        comment.votes = List.of();
        Post withCover = post(other, other);
        withCover.cover = row(new Cover(), "cover");
        Post withPhoto = post(other, other);
        withPhoto.photos.add(row(new Photo(), "photo"));

        keyChanged("Comment", () -> comments.save(comment));
        keyChanged("Comment", () -> write(() -> entities.find(Comment.class, "comment").post = detached));
        keyChanged("Photo", () -> posts.save(withPhoto));
        assertThatThrownBy(() -> partitions.run(other, () -> comments.save(comment)))
                .isInstanceOf(RoutingException.class);
        assertThatThrownBy(() -> partitions.run(other, () -> posts.save(withCover)))
                .isInstanceOf(RoutingException.class);
        for (String child : List.of("Comment", "Cover", "Photo")) {
            assertThat(count(other, child)).as(child).isZero();
        }
    }

    @Test
    void norByAReferenceOrItsParentsCollection() {
        keyChanged(
                "Comment",
                () -> write(() ->
                        entities.find(Comment.class, "comment").post = entities.getReference(Post.class, NEIGHBOUR)));
        keyChanged("Photo", () -> write(() -> managed(NEIGHBOUR).photos.add(entities.find(Photo.class, "photo"))));
        keyChanged(
                "Cover",
                () -> write(() -> {
                    Cover cover = managed(A).cover;
                    managed(A).cover = null;
                    entities.flush();
                    managed(NEIGHBOUR).cover = cover;
                    cover.post = null;
                }));
        write(() -> managed(NEIGHBOUR).photos.add(row(new Photo(), "other")));
        keyChanged(
                "Face",
                () -> write(() -> {
                    Face face = entities.find(Face.class, "face");
                    entities.find(Photo.class, "photo").faces.remove(face);
                    entities.flush();
                    entities.find(Photo.class, "other").faces.add(face);
                }));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aChildMayGoToAnotherParentOfItsTenant(boolean scoped) {
        Runnable work = () -> {
            write(() -> {
                Post first = managed(A);
                Post second = managed("second");
                Cover cover = first.cover;
                first.cover = null;
                entities.flush();
                second.cover = cover;
                second.photos.addAll(first.photos);
                first.photos.clear();
                entities.find(Comment.class, "comment").post = second;
            });
            Comment comment = comments.findById("comment").orElseThrow();
            comment.post = posts.findById(A).orElseThrow();
            comments.save(comment);
        };
        (scoped ? (Runnable) () -> partitions.run(A, work) : work).run();
        assertThat(stored("select post_id from photo union all select id from post where cover_id = 'cover'"
                        + " union all select post_id from comment"))
                .containsExactly("second", "second", A);
    }

    @Test
    void withNoScopeANewChildFindsAParentThatIsNotLoaded() {
        write(() -> withChildren(managed(B)));
        for (String tenant : List.of(A, B)) {
            Comment comment = new Comment();
            comment.post = posts.getReferenceById(tenant);
            comments.save(comment);
            Poll poll = new Poll();
            poll.post = posts.getReferenceById(tenant);
            write(() -> entities.persist(poll));
            for (Consumer<Vote> save : List.<Consumer<Vote>>of(entities::persist, entities::merge)) {
                Vote vote = new Vote();
                vote.comment = comments.findById(comment.id).orElseThrow();
                write(() -> save.accept(vote));
            }
            assertThat(Stream.of("Comment", "Poll", "Vote").map(child -> count(tenant, child)))
                    .containsExactly(2L, 2L, 3L);
        }
        refused(() -> comments.save(new Comment()), "This Comment", "no stored parent", "Partitions.run");
    }

    @Test
    void aNewChildNeedsAParent() {
        parentless("Comment.post", () -> partitions.run(A, () -> comments.save(new Comment())));
        parentless("Post.cover", () -> partitions.run(A, () -> write(() -> entities.persist(new Cover()))));
        parentless(
                "Post.cover",
                () -> write(() -> partitions.run(A, () -> {
                    managed(A);
                    entities.persist(new Cover());
                })));
        parentless(
                "Post.cover",
                () -> partitions.run(
                        A,
                        () -> write(() -> {
                            Cover cover = new Cover();
                            cover.post = managed("second");
                            entities.persist(cover);
                        })));
        Runnable reply = () -> write(() -> {
            Comment comment = new Comment();
            comment.replyTo = entities.find(Comment.class, "comment");
            entities.persist(comment);
        });
        parentless("Comment.post", () -> partitions.run(A, reply));
        parentless("Comment.post", reply::run);
        assertThat(stored("select id from comment union all select id from cover"))
                .containsExactly("comment", "cover");
    }

    @Test
    void aChildMayGetItsParentLaterInTheTransaction() {
        partitions.run(
                A,
                () -> write(() -> {
                    Cover cover = new Cover();
                    entities.persist(cover);
                    Comment reply = comments.saveAndFlush(new Comment());
                    reply.replyTo = entities.find(Comment.class, "comment");
                    reply.post = managed(A);
                    managed("second").cover = cover;
                }));
        assertThat(List.of(count(A, "Comment"), count(A, "Cover"))).containsExactly(2L, 2L);
    }

    @Test
    void aStoredChildCannotLoseItsParent() {
        List<Consumer<Post>> ways = List.of(
                post -> post.comments.get(0).post = null,
                post -> post.cover = null,
                post -> post.cover = new Cover(),
                post -> post.photos.clear(),
                post -> post.photos = new HashSet<>(),
                post -> {
                    post.cover.crop.cover = null;
                    post.cover.crop = null;
                },
                entities::remove);
        for (Consumer<Post> way : ways) {
            Runnable work = () -> write(() -> way.accept(managed(A)));
            parentless("orphanRemoval", () -> partitions.run(A, work));
            parentless("orphanRemoval", work::run);
        }
        assertThat(Stream.of("Comment", "Cover", "Photo").map(child -> count(A, child)))
                .containsOnly(1L);
    }

    @Test
    void unlessItIsDeletedToo() {
        partitions.run(
                A,
                () -> write(() -> {
                    Post post = managed(A);
                    post.comments.remove(0).post = null;
                    comments.deleteById("comment");
                    post.polls.clear();
                    List<Photo> photos = List.copyOf(post.photos);
                    post.photos.clear();
                    entities.flush();
                    photos.forEach(entities::remove);
                    entities.remove(post);
                }));
        assertThat(stored("select id from comment union all select id from photo union all select id from cover"))
                .isEmpty();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void aRefusalNamesTheAssociationThatLeadsAway(int shard) {
        String other = shard == 0 ? NEIGHBOUR : B;
        Post own = posts.findById(A).orElseThrow();
        for (Post foreign : List.of(posts.findById(other).orElseThrow(), post(other, null))) {
            for (Consumer<Comment> save : List.<Consumer<Comment>>of(entities::persist, entities::merge)) {
                for (boolean first : List.of(true, false)) {
                    Runnable work = () -> write(() -> {
                        Comment comment = new Comment();
                        comment.post = first ? foreign : own;
                        comment.quoted = first ? own : foreign;
                        save.accept(comment);
                    });
                    String wrong = first ? "Comment.post" : "Comment.quoted";
                    refused(() -> partitions.run(A, work), wrong + " refers to a Post");
                    refused(work::run, wrong);
                }
            }
        }
    }

    private static Post post(String id, String tenant) {
        Post post = row(new Post(), id);
        post.tenant = tenant;
        return post;
    }

    /** The ids of A's children are their entities' names. */
    private static Post withChildren(Post post) {
        String prefix = post.tenant.equals(A) ? "" : post.tenant;
        Comment comment = row(new Comment(), prefix + "comment");
        comment.post = post;
        post.comments.add(comment);
        Vote vote = new Vote();
        vote.comment = comment;
        comment.votes.add(vote);
        Poll poll = new Poll();
        poll.post = post;
        post.polls.add(poll);
        Choice choice = new Choice();
        choice.poll = poll;
        poll.choices.add(choice);
        post.cover = row(new Cover(), prefix + "cover");
        post.cover.post = post;
        post.cover.crop = new Blog.Crop();
        post.cover.crop.cover = post.cover;
        Photo photo = row(new Photo(), prefix + "photo");
        photo.faces.add(row(new Face(), prefix + "face"));
        post.photos.add(photo);
        return post;
    }

    private static <T extends Blog.Row> T row(T entity, String id) {
        entity.id = id;
        return entity;
    }

    private static Post managed(String id) {
        return (Post) Hibernate.unproxy(entities.find(Post.class, id));
    }

    private static long count(String tenant, String entity) {
        return partitions.call(
                tenant,
                () -> entities.createQuery("select count(*) from " + entity, Long.class)
                        .getSingleResult());
    }

    private static List<String> stored(String sql) {
        return shards.stream()
                .flatMap(shard -> shard.direct().queryForList(sql, String.class).stream())
                .toList();
    }

    private static void write(Runnable work) {
        new TransactionTemplate(context.getBean(PlatformTransactionManager.class))
                .executeWithoutResult(status -> work.run());
    }

    private static void keyChanged(String entity, ThrowingCallable call) {
        refused(call, "The partition key of a stored " + entity + " cannot change");
    }

    private static void parentless(String remedy, ThrowingCallable call) {
        refused(call, "no parent", remedy, "@PartitionKey");
    }

    private static void refused(ThrowingCallable call, String... words) {
        assertThatThrownBy(call).isInstanceOf(RoutingException.class).hasMessageContainingAll(words);
    }
}
