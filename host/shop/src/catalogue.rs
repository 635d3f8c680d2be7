use std::sync::LazyLock;

/// Each kind of thing: its department, its name, its lowest price in cents, and what it is for.
const KINDS: [(&str, &str, u32, &str); 16] = [
    ("Kettles", "Kettle", 2900, "Boils a litre and a half on any hob, and whistles when it has."),
    ("Teapots", "Teapot", 2200, "Pours six cups without a drip. The strainer lifts out."),
    ("Mugs", "Mug", 800, "Holds a third of a litre and stacks with its fellows."),
    ("Saucepans", "Saucepan", 3400, "A thick base spreads the heat, and the lid has a vent."),
    ("Bowls", "Mixing bowl", 1500, "Deep enough to whisk in, with a lip for pouring."),
    ("Jugs", "Jug", 1800, "For water, milk or a bunch of tulips."),
    ("Trays", "Tray", 2000, "Carries breakfast for two up a flight of stairs."),
    ("Storage", "Bread bin", 3100, "Keeps a large loaf fresh for most of a week."),
    ("Lamps", "Desk lamp", 4900, "The arm stays where you put it. The bulb is included."),
    ("Lanterns", "Lantern", 2600, "Shelters a candle from wind and rain."),
    ("Clocks", "Wall clock", 3800, "A silent movement and numerals that read across a room."),
    ("Hooks", "Coat hook", 600, "Takes the weight of a wet winter coat. Screws are included."),
    ("Planters", "Planter", 1700, "Has a drainage hole and a saucer to match."),
    ("Watering", "Watering can", 2400, "Five litres, with a fine rose for seedlings."),
    ("Garden tools", "Trowel", 1200, "The blade is marked in centimetres for planting bulbs."),
    ("Bird care", "Bird feeder", 1400, "Opens at the top for filling and at the base for cleaning."),
];
/// Each finish, and what it adds to the price in percent.
const FINISHES: [(&str, u32); 3] = [("Copper", 55), ("Enamel", 0), ("Steel", 20)];

#[derive(Debug, Clone)]
pub struct Product {
    pub id: usize,
    pub name: String,
    pub department: &'static str,
    pub description: &'static str,
    pub cents: u32,
    pub in_stock: bool,
}

/// A product's ID is its place here.
pub fn products() -> &'static [Product] {
    static PRODUCTS: LazyLock<Vec<Product>> = LazyLock::new(|| {
        let pairs = KINDS.into_iter().flat_map(|kind| FINISHES.map(|finish| (kind, finish)));
        let product =
            |(id, ((department, kind, cents, description), (finish, extra))): (usize, ((_, &str, u32, _), _))| {
                let name = format!("{finish} {}", kind.to_lowercase());
                Product {
                    id,
                    name,
                    department,
                    description,
                    cents: cents + cents * extra / 100,
                    in_stock: id % 11 != 10,
                }
            };
        pairs.enumerate().map(product).collect()
    });
    &PRODUCTS
}

pub fn departments() -> impl Iterator<Item = &'static str> {
    KINDS.into_iter().map(|kind| kind.0)
}

/// An amount as the shop's pages write it.
pub fn price(cents: u32) -> String {
    format!("€{}.{:02}", cents / 100, cents % 100)
}
