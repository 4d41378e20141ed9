"""A Flask service with a template, JSON and one slow endpoint."""
import difflib

from flask import Flask, jsonify

app = Flask(__name__)
PRODUCTS = [{"name": f"product {number * 7919 % 1000}", "price": number % 97}
            for number in range(300)]
PAGE = app.jinja_env.from_string(
    "{% for each in products %}<li>{{ each.name | title }}: {{ each.price }}{% endfor %}")


@app.route("/page")
def page():
    return PAGE.render(products=PRODUCTS)


@app.route("/list")
def listing():
    return jsonify(sorted(PRODUCTS, key=lambda each: each["name"]))


@app.route("/search")
def search():
    return jsonify(difflib.get_close_matches("prodcut 42", [each["name"] for each in PRODUCTS]))
